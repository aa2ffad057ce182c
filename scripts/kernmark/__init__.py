"""kernmark's Python side: the emitters that turn a compiler's output into a map."""
