// Boost.JSON's own code, compiled once, so that no binary depends on a shared library for it.
#include <boost/json/src.hpp>
