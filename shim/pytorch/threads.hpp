// Hands each call from the op hooks, the shim and Python to the calling thread's Tracker. None of it throws.
#pragma once

#include "shim/pytorch/settings.hpp"

namespace kernmark::pytorch {

void tell_op_began(const void* key, const char* name, int is_range);
void tell_arguments(const void* key, const char* name, const KernmarkArgument* arguments, unsigned count);
void tell_op_ended(const void* key);
void tell_op_ended_elsewhere(const void* key, std::uint64_t thread);
void tell_optimizer_ended();
void tell_update(const void* optimizer);
std::uint64_t updates_of_this_thread();
void tell_return(std::uint64_t token);
Running describe_this_thread(const Occasion& occasion);
AllocationSite describe_allocation_of_this_thread(const MemoryRequest& request);
// An allocation has failed. The allocator's lock is no longer held.
void tell_out_of_memory();
const ParentThread* unreported_parent_of_this_thread();

// From now on, all of these do nothing.
void stop_tracking();

}  // namespace kernmark::pytorch
