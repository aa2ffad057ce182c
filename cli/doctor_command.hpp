#pragma once

namespace kernmark {

// `kernmark doctor`: prints what is found, and how to get what is missing.
void doctor();

}  // namespace kernmark
