// The SQLite file that `kernmark export` writes, and that users and python/kernmark/launches.py read.
// docs/reference/export.md describes it. Within one format, tables and columns are only added.
#pragma once

#include <string_view>

namespace kernmark::exports {

// The application id spells "KMRK", and the user version is the format.
inline constexpr const char* kSchema = R"(
PRAGMA application_id = 0x4B4D524B;
PRAGMA user_version = 1;
CREATE TABLE processes (id INTEGER PRIMARY KEY, name TEXT, pid INTEGER, rank INTEGER, trace TEXT);
CREATE TABLE kernels (
  id INTEGER PRIMARY KEY, name TEXT, mangled_name TEXT, kind TEXT,
  is_communication INTEGER, is_pageable INTEGER);
CREATE TABLE frames (id INTEGER PRIMARY KEY, parent INTEGER REFERENCES frames, kind TEXT, name TEXT);
CREATE TABLE labels (frame INTEGER PRIMARY KEY REFERENCES frames, program TEXT, phase TEXT, scope TEXT, buffer TEXT);
CREATE TABLE sites (
  id INTEGER PRIMARY KEY, id_in_map INTEGER, source TEXT, flops REAL, bytes REAL, attributes TEXT, user_source TEXT);
CREATE TABLE operations (
  process INTEGER REFERENCES processes, device INTEGER, stream INTEGER, start_ns INTEGER, end_ns INTEGER,
  kernel INTEGER REFERENCES kernels, frame INTEGER REFERENCES frames, site INTEGER REFERENCES sites,
  site_run INTEGER, invocation INTEGER, step INTEGER, thread INTEGER, call_ns INTEGER, graph_node INTEGER,
  grid_x INTEGER, grid_y INTEGER, grid_z INTEGER, block_x INTEGER, block_y INTEGER, block_z INTEGER,
  flops REAL, bytes REAL, host_ns INTEGER, call_duration_ns INTEGER);
CREATE TABLE steps (
  process INTEGER REFERENCES processes, number INTEGER, kind INTEGER, role TEXT, start_ns INTEGER, end_ns INTEGER,
  launches INTEGER, gpu_ns INTEGER, host_start_ns INTEGER);
CREATE TABLE batches (
  process INTEGER REFERENCES processes, step INTEGER, phase TEXT, requests INTEGER, tokens INTEGER,
  padded_tokens INTEGER, decoding INTEGER, waiting INTEGER, read_bytes INTEGER);
CREATE TABLE waits (
  process INTEGER REFERENCES processes, start_ns INTEGER, end_ns INTEGER, cause TEXT,
  frame INTEGER REFERENCES frames, source TEXT, user_source TEXT);
CREATE TABLE host_calls (
  process INTEGER REFERENCES processes, thread INTEGER, start_ns INTEGER, end_ns INTEGER, name TEXT);
CREATE TABLE host_samples (
  process INTEGER REFERENCES processes, thread INTEGER, start_ns INTEGER, end_ns INTEGER, state TEXT,
  function TEXT, source TEXT, user_source TEXT);
CREATE TABLE own_times (process INTEGER REFERENCES processes, time_ns INTEGER, duration_ns INTEGER);
CREATE TABLE timed_steps (process INTEGER REFERENCES processes, number INTEGER, start_ns INTEGER, end_ns INTEGER);
CREATE TABLE invocations (
  process INTEGER REFERENCES processes, program TEXT, phase TEXT, number INTEGER, is_replay INTEGER,
  host_start_ns INTEGER, host_end_ns INTEGER);
CREATE TABLE devices (
  process INTEGER REFERENCES processes, device INTEGER, name TEXT, capability INTEGER, multiprocessors INTEGER,
  clock_hz INTEGER);
CREATE TABLE peaks (process INTEGER REFERENCES processes, device INTEGER, name TEXT, per_second REAL);
CREATE TABLE memory (
  process INTEGER REFERENCES processes, device INTEGER, allocator TEXT, peak_bytes INTEGER, step INTEGER,
  reserved_bytes INTEGER, total_bytes INTEGER, headroom_bytes INTEGER);
CREATE TABLE allocations (
  process INTEGER REFERENCES processes, device INTEGER, kind TEXT, label TEXT, source TEXT, user_source TEXT,
  bytes INTEGER, count INTEGER, is_outside INTEGER);
CREATE TABLE counter_samples (
  process INTEGER REFERENCES processes, device INTEGER, start_ns INTEGER, end_ns INTEGER, dram_read_bytes INTEGER,
  dram_write_bytes INTEGER, sm_active_ns INTEGER, tensor_active_ns INTEGER, issue_active_ns INTEGER, cycles INTEGER);
CREATE TABLE counters (
  operation INTEGER PRIMARY KEY, dram_read_bytes REAL, dram_write_bytes REAL, sm_active_ns REAL,
  tensor_active_ns REAL, issue_active_ns REAL, cycles REAL, dram_error_bytes REAL);
CREATE TABLE clock_samples (
  process INTEGER REFERENCES processes, device INTEGER, time_ns INTEGER, sm_mhz INTEGER, memory_mhz INTEGER,
  milliwatts INTEGER, reasons INTEGER);
CREATE VIEW launches AS SELECT
  processes.name AS process, device, stream, start_ns, end_ns, kernels.name AS kernel, step,
  ifnull(program, '') AS program, ifnull(phase, '') AS phase, ifnull(scope, '') AS scope,
  ifnull(buffer, '') AS buffer, ifnull(source, '') AS source,
  end_ns - start_ns AS gpu_ns, rank, invocation, operations.frame AS frame, site, site_run, thread, call_ns,
  graph_node, grid_x, grid_y, grid_z, block_x, block_y, block_z, operations.flops AS flops,
  operations.bytes AS bytes, ifnull(user_source, '') AS user_source, host_ns,
  call_duration_ns
FROM operations
  LEFT JOIN processes ON processes.id = operations.process
  LEFT JOIN kernels ON kernels.id = operations.kernel
  LEFT JOIN labels ON labels.frame = operations.frame
  LEFT JOIN sites ON sites.id = operations.site;
)";

// SQLite's header has the application id in the last four of this many bytes.
inline constexpr int kHeadSize = 72;

inline bool is_export(std::string_view head) {
  return head.size() == kHeadSize && head.starts_with("SQLite format 3") && head.ends_with("KMRK");
}

}  // namespace kernmark::exports
