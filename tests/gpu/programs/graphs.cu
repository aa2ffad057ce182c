// Graphs of every kind whose right labels are known by construction: a node's grid size is its site's number.
#include <cuda_profiler_api.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

int* sum;
cudaStream_t stream;
using Nodes = std::vector<cudaGraphNode_t>;
using Kernel = void (*)(int*);

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::printf("result %s\n", cudaGetErrorName(result));
  std::exit(1);
}

}  // namespace

// Each program opens with a kernel of its own; all other sites share one, as equal layers do.
template <int Program>
__global__ void start(int* total) {
  atomicAdd(total, Program);
}
__global__ void work(int* total) { atomicAdd(total, 1); }
__global__ void other(int* total) { atomicAdd(total, 2); }
__global__ void count_down(cudaGraphConditionalHandle loop, int* rounds) {
  if (blockIdx.x == 0) cudaGraphSetConditional(loop, ++*rounds % 3 != 0);
}

namespace {

cudaKernelNodeParams parameters(Kernel kernel, int site) {
  static void* arguments[] = {&sum};
  return {reinterpret_cast<void*>(kernel), dim3(site), dim3(1), 0, arguments, nullptr};
}

cudaGraphNode_t add(cudaGraph_t graph, Kernel kernel, int site, const Nodes& after = {}) {
  const cudaKernelNodeParams node_parameters = parameters(kernel, site);
  cudaGraphNode_t node;
  check(cudaGraphAddKernelNode(&node, graph, after.data(), after.size(), &node_parameters));
  return node;
}

cudaGraphNode_t add_any(cudaGraph_t graph, cudaGraphNodeParams& any, cudaGraphNode_t after) {
  cudaGraphNode_t node;
#if CUDART_VERSION >= 13000
  check(cudaGraphAddNode(&node, graph, &after, nullptr, 1, &any));
#else
  check(cudaGraphAddNode(&node, graph, &after, 1, &any));
#endif
  return node;
}

cudaGraphNode_t add_child(cudaGraph_t graph, cudaGraph_t child, cudaGraphNode_t after) {
  cudaGraphNode_t node;
  check(cudaGraphAddChildGraphNode(&node, graph, &after, 1, child));
  return node;
}

cudaGraph_t new_graph() {
  cudaGraph_t graph;
  check(cudaGraphCreate(&graph, 0));
  return graph;
}

cudaGraph_t chain(Kernel first, int site, int length) {
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t last = add(graph, first, site);
  for (int index = 1; index < length; ++index) last = add(graph, work, site + index, {last});
  return graph;
}

Nodes nodes_of(cudaGraph_t graph) {
  std::size_t count = 0;
  check(cudaGraphGetNodes(graph, nullptr, &count));
  Nodes nodes(count);
  check(cudaGraphGetNodes(graph, nodes.data(), &count));
  return nodes;
}

cudaGraphExec_t instantiate(cudaGraph_t graph) {
  std::printf("result node types");
  for (cudaGraphNode_t node : nodes_of(graph)) {
    cudaGraphNodeType type;
    // The runtime of CUDA 12.6 has no answer for a conditional node.
    if (cudaGraphNodeGetType(node, &type) == cudaSuccess)
      std::printf(" %d", type);
    else
      std::printf(" %s", cudaGetErrorName(cudaGetLastError()));
  }
  std::printf("\n");
  cudaGraphExec_t executable;
  check(cudaGraphInstantiate(&executable, graph, 0));
  return executable;
}

cudaGraph_t captured_on_two_streams() {
  cudaStream_t side;
  cudaEvent_t fork, join;
  check(cudaStreamCreate(&side));
  check(cudaEventCreate(&fork));
  check(cudaEventCreate(&join));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  start<1><<<100, 1, 0, stream>>>(sum);
  check(cudaEventRecord(fork, stream));
  check(cudaStreamWaitEvent(side, fork));
  work<<<101, 1, 0, side>>>(sum);
  check(cudaMemsetAsync(sum + 64, 0, 64, stream));
  work<<<102, 1, 0, stream>>>(sum);
  work<<<103, 1, 0, side>>>(sum);
  check(cudaMemcpyAsync(sum + 128, sum + 192, 64, cudaMemcpyDeviceToDevice, side));
  check(cudaEventRecord(join, side));
  check(cudaStreamWaitEvent(stream, join));
  work<<<104, 1, 0, stream>>>(sum);
  cudaGraph_t graph;
  check(cudaStreamEndCapture(stream, &graph));
  return graph;
}

cudaGraph_t built_by_hand() {
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t root = add(graph, start<2>, 200);
  cudaGraphNode_t removed = add(graph, work, 201, {root});
  cudaGraphNode_t empty;
  check(cudaGraphAddEmptyNode(&empty, graph, &root, 1));
  cudaGraphNodeParams any = {cudaGraphNodeTypeKernel};
  any.kernel.func = reinterpret_cast<void*>(work);
  any.kernel.gridDim = dim3(202);
  any.kernel.blockDim = dim3(1);
  any.kernel.kernelParams = parameters(work, 0).kernelParams;
  add_any(graph, any, empty);
  check(cudaGraphDestroyNode(removed));
  check(cudaGraphDestroyNode(add(graph, work, 203, {root})));
  add(graph, work, 204, {root});
  return graph;
}

cudaGraph_t with_children(Kernel first, int site, cudaGraph_t child) {
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t middle = add(graph, work, site + 1, {add_child(graph, child, add(graph, first, site))});
  add(graph, work, site + 2, {add_child(graph, child, middle)});
  return graph;
}

cudaGraph_t with_a_loop() {
  cudaGraph_t graph = new_graph();
  cudaGraphNodeParams any = {cudaGraphNodeTypeConditional};
  check(cudaGraphConditionalHandleCreate(&any.conditional.handle, graph, 1, cudaGraphCondAssignDefault));
  any.conditional.type = cudaGraphCondTypeWhile;
  any.conditional.size = 1;
  cudaGraphNode_t loop = add_any(graph, any, add(graph, start<9>, 900));
  check(cudaStreamBeginCaptureToGraph(stream, any.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                      cudaStreamCaptureModeGlobal));
  work<<<901, 1, 0, stream>>>(sum);
  count_down<<<902, 1, 0, stream>>>(any.conditional.handle, sum + 1);
  check(cudaStreamEndCapture(stream, nullptr));
  add(graph, work, 903, {loop});
  return graph;
}

void replay(cudaGraphExec_t executable) {
  for (int round = 0; round < 3; ++round) check(cudaGraphLaunch(executable, stream));
}

}  // namespace

int main() {
  check(cudaMalloc(&sum, 4096));
  check(cudaMemset(sum, 0, 4096));
  check(cudaStreamCreate(&stream));

  cudaGraph_t captured = captured_on_two_streams();
  cudaGraph_t by_hand = built_by_hand();
  cudaGraph_t clone;
  check(cudaGraphClone(&clone, captured));
  add(clone, start<3>, 300);
  cudaGraph_t nested = with_children(start<6>, 600, with_children(start<5>, 500, chain(start<4>, 400, 2)));
  // Destroyed nodes leave gaps in the numbers, in a parent and in its children.
  cudaGraph_t with_gaps = with_children(start<10>, 1000, by_hand);
  check(cudaGraphDestroyNode(nodes_of(with_gaps).back()));
  cudaGraph_t clone_with_gaps;
  check(cudaGraphClone(&clone_with_gaps, with_gaps));
  add(clone_with_gaps, start<13>, 1300);
  const std::vector executables{
      instantiate(captured),  instantiate(captured),        instantiate(by_hand),      instantiate(clone),
      instantiate(with_gaps), instantiate(clone_with_gaps), instantiate(with_a_loop())};
  cudaGraphExec_t parent = instantiate(nested);
  check(cudaGraphDestroy(captured));

  cudaGraph_t before = chain(start<7>, 700, 3);
  cudaGraph_t after = chain(start<8>, 800, 3);
  cudaGraph_t too_long = chain(start<11>, 1100, 4);
  cudaGraph_t new_child = with_children(start<12>, 1200, chain(start<14>, 1400, 2));
  cudaGraphExec_t updated = instantiate(before);

  check(cudaProfilerStart());
  for (cudaGraphExec_t executable : executables) replay(executable);
  replay(parent);
  replay(updated);
  cudaGraphExecUpdateResultInfo info;
  check(cudaGraphExecUpdate(updated, after, &info));
  replay(updated);
  std::printf("result of a bad update %d\n", cudaGraphExecUpdate(updated, too_long, &info));
  cudaGetLastError();
  replay(updated);
  const cudaKernelNodeParams replacement = parameters(other, 50);
  check(cudaGraphExecKernelNodeSetParams(updated, nodes_of(before)[1], &replacement));
  replay(updated);
  check(cudaGraphExecChildGraphNodeSetParams(parent, nodes_of(nested)[1], new_child));
  replay(parent);
  check(cudaStreamSynchronize(stream));
  check(cudaProfilerStop());

  int total = 0;
  check(cudaMemcpy(&total, sum, sizeof total, cudaMemcpyDeviceToHost));
  std::printf("result %d\n", total);
}
