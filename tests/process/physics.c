// A library that solver.cpp loads and unloads. It is built twice, with another NAME and SIZE.
__attribute__((noinline)) static void NAME(void (*launch)(void)) {
  char room[SIZE];
  __asm__ volatile("" : : "r"(room) : "memory");
  launch();
  __asm__ volatile("");
}

void advance(void (*launch)(void)) {
  NAME(launch);
  __asm__ volatile("");
}
