// Finds the storages of parameters, gradients and optimizer state, by walking models and optimizers. Once
// the peak has stopped rising, it walks nothing. None of this does anything before `start`.
#pragma once

#include "shim/pytorch/module_tree.hpp"

namespace kernmark::pytorch::census {

// Takes the dictionary of live/pytorch/allocator.py. This and the next need the GIL.
void start(PyObject* given);
void at_call_of(Module& model);

void note_model_call();
void at_update_of(const PyObject* optimizer);
// This also finds the models that have never been called, such as one that was being loaded.
void at_failure();

}  // namespace kernmark::pytorch::census
