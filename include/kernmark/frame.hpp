// Typed frames for C++. Without the shim, all of this does nothing. It needs C++11.
#pragma once

#include <kernmark/kernmark.h>

#include <string>

namespace kernmark {

// A kind and a name, made once and entered with a FrameGuard. It is a handle, which any thread may copy and
// use.
class FrameHandle {
 public:
  FrameHandle(kernmark_frame_kind kind, const std::string& name)
      : frame_(kernmark_frame_make(kind, name.c_str())) {}
  const kernmark_frame* get() const { return frame_; }

 private:
  const kernmark_frame* frame_;
};

// The frames and scopes that a thread was in at one moment.
class SavedPath {
 public:
  static SavedPath current() { return SavedPath(kernmark_path_save()); }
  const kernmark_path* get() const { return path_; }

 private:
  explicit SavedPath(const kernmark_path* path) : path_(path) {}
  const kernmark_path* path_;
};

// While it lives, this thread's launches lie in the frame, or in the saved path in place of the thread's own.
class FrameGuard {
 public:
  explicit FrameGuard(const FrameHandle& frame) { kernmark_frame_enter(frame.get()); }
  explicit FrameGuard(const SavedPath& path) { kernmark_path_restore(path.get()); }
  FrameGuard(const FrameGuard&) = delete;
  FrameGuard& operator=(const FrameGuard&) = delete;
  ~FrameGuard() { kernmark_frame_leave(); }
};

// Ends a step, for the whole process.
inline void step() { kernmark_step(); }

}  // namespace kernmark
