// Every CUDA function that the shim intercepts. The exports, the look-up by name and the wrappers are
// all generated from this list.
//
// X(symbol, base name, since, streams, behaviour)
//   base name, since  what cuGetProcAddress calls the function, and the first CUDA version at which
//                     that name means this signature; other libraries' functions have no version
//   streams           which default stream it uses, if it has a variant for each
//   behaviour         a function that takes the real function, then the arguments
#pragma once

// clang-format off
#define KERNMARK_FOR_BOTH_STREAMS(X, symbol, base, since, behaviour) \
  X(symbol, base, since, legacy, behaviour<Streams::legacy>) \
  X(symbol##_ptsz, base, since, per_thread, behaviour<Streams::per_thread>)

#define KERNMARK_BLOCKING_TRANSFER(X, symbol, base, since, ...) \
  X(symbol, base, since, legacy, (blocking_transfer<__VA_ARGS__>)) \
  X(symbol##_ptds, base, since, per_thread, (blocking_transfer<__VA_ARGS__>))

#define KERNMARK_HOOKS(X) \
  X(cuGetProcAddress, "cuGetProcAddress", 11030, any, get_proc_address<>) \
  X(cuGetProcAddress_v2, "cuGetProcAddress", 12000, any, get_proc_address<CUdriverProcAddressQueryResult*>) \
  \
  KERNMARK_FOR_BOTH_STREAMS(X, cuLaunchKernel, "cuLaunchKernel", 4000, launch_kernel) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuLaunchKernelEx, "cuLaunchKernelEx", 11060, launch_kernel_ex) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuLaunchCooperativeKernel, "cuLaunchCooperativeKernel", 9000, launch_cooperative) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuGraphLaunch, "cuGraphLaunch", 10000, launch_graph) \
  \
  X(cuCtxSynchronize, "cuCtxSynchronize", 2000, any, synchronise<>) \
  X(cuCtxSynchronize_v2, "cuCtxSynchronize", 13000, any, synchronise<CUcontext>) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuStreamSynchronize, "cuStreamSynchronize", 2000, synchronise_stream) \
  X(cuEventSynchronize, "cuEventSynchronize", 2000, any, synchronise<CUevent>) \
  \
  X(cuMemAlloc_v2, "cuMemAlloc", 3020, any, allocate_memory<>) \
  X(cuMemAllocPitch_v2, "cuMemAllocPitch", 3020, any, allocate_rows) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuMemAllocAsync, "cuMemAllocAsync", 11020, allocate_in_stream) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuMemAllocFromPoolAsync, "cuMemAllocFromPoolAsync", 11020, allocate_from_pool) \
  X(cuMemFree_v2, "cuMemFree", 3020, any, free_memory<>) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuMemFreeAsync, "cuMemFreeAsync", 11020, free_in_stream) \
  X(cuMemCreate, "cuMemCreate", 10020, any, create_memory) \
  X(cuMemRelease, "cuMemRelease", 10020, any, release_memory) \
  X(cuMemMap, "cuMemMap", 10020, any, map_memory) \
  X(cuMemUnmap, "cuMemUnmap", 10020, any, unmap_memory) \
  \
  X(cuModuleLoadData, "cuModuleLoadData", 2000, any, load_module<>) \
  X(cuModuleLoadDataEx, "cuModuleLoadDataEx", 2010, any, (load_module<unsigned, void*, void*>)) \
  X(cuModuleGetFunction, "cuModuleGetFunction", 2000, any, (look_up_kernel<CUfunction, CUmodule>)) \
  X(cuLibraryGetKernel, "cuLibraryGetKernel", 12000, any, (look_up_kernel<CUkernel, CUlibrary>)) \
  X(cuKernelGetFunction, "cuKernelGetFunction", 12000, any, function_of_kernel) \
  X(cuModuleUnload, "cuModuleUnload", 2000, any, unload<CUmodule>) \
  X(cuLibraryUnload, "cuLibraryUnload", 12000, any, unload<CUlibrary>) \
  X(cuCtxDestroy, "cuCtxDestroy", 2000, any, tear_down<CUcontext>) \
  X(cuCtxDestroy_v2, "cuCtxDestroy", 4000, any, tear_down<CUcontext>) \
  X(cuGreenCtxDestroy, "cuGreenCtxDestroy", 12040, any, tear_down<void*>) \
  X(cuDevicePrimaryCtxRelease, "cuDevicePrimaryCtxRelease", 7000, any, tear_down<CUdevice>) \
  X(cuDevicePrimaryCtxRelease_v2, "cuDevicePrimaryCtxRelease", 11000, any, tear_down<CUdevice>) \
  X(cuDevicePrimaryCtxReset, "cuDevicePrimaryCtxReset", 7000, any, tear_down<CUdevice>) \
  X(cuDevicePrimaryCtxReset_v2, "cuDevicePrimaryCtxReset", 11000, any, tear_down<CUdevice>) \
  \
  KERNMARK_FOR_BOTH_STREAMS(X, cuStreamBeginCapture_v2, "cuStreamBeginCapture", 10010, begin_capture) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuStreamBeginCaptureToGraph, "cuStreamBeginCaptureToGraph", 12030, begin_capture_to_graph) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuStreamBeginRecaptureToGraph, "cuStreamBeginRecaptureToGraph", 13030, begin_recapture) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuStreamEndCapture, "cuStreamEndCapture", 10000, end_capture) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuMemcpyAsync, "cuMemcpyAsync", 4000, copy) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuMemcpyDtoDAsync_v2, "cuMemcpyDtoDAsync", 3020, copy) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuMemcpyDtoHAsync_v2, "cuMemcpyDtoHAsync", 3020, copy) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuMemcpyHtoDAsync_v2, "cuMemcpyHtoDAsync", 3020, copy) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuMemcpy2DAsync_v2, "cuMemcpy2DAsync", 3020, copy_as_described) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuMemcpy3DAsync_v2, "cuMemcpy3DAsync", 3020, copy_as_described) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuMemcpyWithAttributesAsync, "cuMemcpyWithAttributesAsync", 13020, copy_with_attributes) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuMemcpy3DWithAttributesAsync, "cuMemcpy3DWithAttributesAsync", 13020, copy_3d_with_attributes) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuMemcpyBatchAsync_v2, "cuMemcpyBatchAsync", 13000, copy_batch) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuMemcpy3DBatchAsync_v2, "cuMemcpy3DBatchAsync", 13000, copy_3d_batch) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuMemsetD8Async, "cuMemsetD8Async", 3020, memset_bytes) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuMemsetD32Async, "cuMemsetD32Async", 3020, memset_words) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuMemcpyPeerAsync, "cuMemcpyPeerAsync", 4000, copy_to_peer) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuMemsetD2D8Async, "cuMemsetD2D8Async", 3020, memset_rows) \
  KERNMARK_BLOCKING_TRANSFER(X, cuMemcpy, "cuMemcpy", 4000, CUdeviceptr, CUdeviceptr, size_t) \
  KERNMARK_BLOCKING_TRANSFER(X, cuMemcpyDtoD_v2, "cuMemcpyDtoD", 3020, CUdeviceptr, CUdeviceptr, size_t) \
  KERNMARK_BLOCKING_TRANSFER(X, cuMemcpyDtoH_v2, "cuMemcpyDtoH", 3020, void*, CUdeviceptr, size_t) \
  KERNMARK_BLOCKING_TRANSFER(X, cuMemcpyHtoD_v2, "cuMemcpyHtoD", 3020, CUdeviceptr, const void*, size_t) \
  KERNMARK_BLOCKING_TRANSFER(X, cuMemcpy2D_v2, "cuMemcpy2D", 3020, const void*) \
  KERNMARK_BLOCKING_TRANSFER(X, cuMemcpy2DUnaligned_v2, "cuMemcpy2DUnaligned", 3020, const void*) \
  KERNMARK_BLOCKING_TRANSFER(X, cuMemcpy3D_v2, "cuMemcpy3D", 3020, const void*) \
  KERNMARK_BLOCKING_TRANSFER(X, cuMemcpyPeer, "cuMemcpyPeer", 4000, CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, size_t) \
  KERNMARK_BLOCKING_TRANSFER(X, cuMemsetD8_v2, "cuMemsetD8", 3020, CUdeviceptr, unsigned char, size_t) \
  KERNMARK_BLOCKING_TRANSFER(X, cuMemsetD32_v2, "cuMemsetD32", 3020, CUdeviceptr, unsigned, size_t) \
  KERNMARK_BLOCKING_TRANSFER(X, cuMemsetD2D8_v2, "cuMemsetD2D8", 3020, CUdeviceptr, size_t, unsigned char, size_t, size_t) \
  \
  X(cuGraphCreate, "cuGraphCreate", 10000, any, create_graph) \
  X(cuGraphClone, "cuGraphClone", 10000, any, clone_graph) \
  X(cuGraphDestroy, "cuGraphDestroy", 10000, any, destroy_graph) \
  X(cuGraphAddKernelNode, "cuGraphAddKernelNode", 10000, any, add_kernel_node<CUDA_KERNEL_NODE_PARAMS_v1>) \
  X(cuGraphAddKernelNode_v2, "cuGraphAddKernelNode", 12000, any, add_kernel_node<CUDA_KERNEL_NODE_PARAMS_v2>) \
  X(cuGraphAddMemcpyNode, "cuGraphAddMemcpyNode", 10000, any, (add_transfer_node<Nodes, size_t, const void*, CUcontext>)) \
  X(cuGraphAddMemsetNode, "cuGraphAddMemsetNode", 10000, any, (add_transfer_node<Nodes, size_t, const void*, CUcontext>)) \
  X(cuGraphAddChildGraphNode, "cuGraphAddChildGraphNode", 10000, any, add_child_node) \
  X(cuGraphAddNode, "cuGraphAddNode", 12020, any, add_node) \
  X(cuGraphAddNode_v2, "cuGraphAddNode", 12030, any, add_node_with_edges) \
  X(cuGraphAddNode_v3, "cuGraphAddNode", 13040, any, add_node_with_edges) \
  X(cuGraphKernelNodeSetParams, "cuGraphKernelNodeSetParams", 10000, any, set_kernel<CUDA_KERNEL_NODE_PARAMS_v1>) \
  X(cuGraphKernelNodeSetParams_v2, "cuGraphKernelNodeSetParams", 12000, any, set_kernel<CUDA_KERNEL_NODE_PARAMS_v2>) \
  X(cuGraphNodeSetParams, "cuGraphNodeSetParams", 12020, any, set_node) \
  X(cuGraphNodeSetParams_v2, "cuGraphNodeSetParams", 13040, any, set_node) \
  X(cuGraphDestroyNode, "cuGraphDestroyNode", 10000, any, destroy_node) \
  \
  X(cuGraphInstantiate, "cuGraphInstantiate", 10000, any, (instantiate<CUgraphNode*, char*, size_t>)) \
  X(cuGraphInstantiate_v2, "cuGraphInstantiate", 11000, any, (instantiate<CUgraphNode*, char*, size_t>)) \
  X(cuGraphInstantiateWithFlags, "cuGraphInstantiateWithFlags", 11040, any, instantiate<unsigned long long>) \
  KERNMARK_FOR_BOTH_STREAMS(X, cuGraphInstantiateWithParams, "cuGraphInstantiateWithParams", 12000, instantiate_with_parameters) \
  X(cuGraphExecUpdate, "cuGraphExecUpdate", 10020, any, (update_executable<CUgraphNode*, void*>)) \
  X(cuGraphExecUpdate_v2, "cuGraphExecUpdate", 12000, any, update_executable<void*>) \
  X(cuGraphExecKernelNodeSetParams, "cuGraphExecKernelNodeSetParams", 10010, any, set_executable_kernel<CUDA_KERNEL_NODE_PARAMS_v1>) \
  X(cuGraphExecKernelNodeSetParams_v2, "cuGraphExecKernelNodeSetParams", 12000, any, set_executable_kernel<CUDA_KERNEL_NODE_PARAMS_v2>) \
  X(cuGraphExecChildGraphNodeSetParams, "cuGraphExecChildGraphNodeSetParams", 11010, any, set_executable_child) \
  X(cuGraphExecNodeSetParams, "cuGraphExecNodeSetParams", 12020, any, set_executable_node) \
  X(cuGraphExecDestroy, "cuGraphExecDestroy", 10000, any, destroy_executable) \
  \
  X(cublasSgemm_v2, "", 0, any, (library_call<14, blas::typed<blas::gemm_of, blas::kFloat>>)) \
  X(cublasDgemm_v2, "", 0, any, (library_call<14, blas::typed<blas::gemm_of, blas::kDouble>>)) \
  X(cublasHgemm, "", 0, any, (library_call<14, blas::typed<blas::gemm_of, blas::kHalf>>)) \
  X(cublasSgemmEx, "", 0, any, (library_call<17, blas::gemm_ex>)) \
  X(cublasGemmEx, "", 0, any, (library_call<19, blas::gemm_ex>)) \
  X(cublasSgemmStridedBatched, "", 0, any, (library_call<18, blas::typed<blas::strided_gemm_of, blas::kFloat>>)) \
  X(cublasDgemmStridedBatched, "", 0, any, (library_call<18, blas::typed<blas::strided_gemm_of, blas::kDouble>>)) \
  X(cublasGemmStridedBatchedEx, "", 0, any, (library_call<23, blas::strided_gemm_ex>)) \
  X(cublasHgemmStridedBatched, "", 0, any, (library_call<18, blas::typed<blas::strided_gemm_of, blas::kHalf>>)) \
  X(cublasSgemm_v2_64, "", 0, any, (library_call<14, blas::wide<blas::typed<blas::gemm_of, blas::kFloat>>>)) \
  X(cublasSgemmStridedBatched_64, "", 0, any, (library_call<18, blas::wide<blas::typed<blas::strided_gemm_of, blas::kFloat>>>)) \
  X(cublasDgemm_v2_64, "", 0, any, (library_call<14, blas::wide<blas::typed<blas::gemm_of, blas::kDouble>>>)) \
  X(cublasDgemmStridedBatched_64, "", 0, any, (library_call<18, blas::wide<blas::typed<blas::strided_gemm_of, blas::kDouble>>>)) \
  X(cublasHgemm_64, "", 0, any, (library_call<14, blas::wide<blas::typed<blas::gemm_of, blas::kHalf>>>)) \
  X(cublasHgemmStridedBatched_64, "", 0, any, (library_call<18, blas::wide<blas::typed<blas::strided_gemm_of, blas::kHalf>>>)) \
  X(cublasGemmEx_64, "", 0, any, (library_call<19, blas::wide<blas::gemm_ex>>)) \
  X(cublasGemmStridedBatchedEx_64, "", 0, any, (library_call<23, blas::wide<blas::strided_gemm_ex>>)) \
  X(cublasSgemv_v2, "", 0, any, (library_call<12, blas::typed<blas::gemv_of, blas::kFloat>>)) \
  X(cublasDgemv_v2, "", 0, any, (library_call<12, blas::typed<blas::gemv_of, blas::kDouble>>)) \
  X(cublasLtMatmul, "", 0, any, (library_call<16, blas::lt_matmul>)) \
  X(cudnnBackendSetAttribute, "", 0, any, cudnn::set_attribute) \
  X(cudnnBackendGetAttribute, "", 0, any, cudnn::get_attribute) \
  X(cudnnBackendFinalize, "", 0, any, cudnn::finalize) \
  X(cudnnBackendDestroyDescriptor, "", 0, any, cudnn::destroy) \
  X(cudnnBackendExecute, "", 0, any, (library_call<3, cudnn::execute>)) \
  X(cudnnConvolutionForward, "", 0, any, library_call<13>) \
  X(cudnnConvolutionBackwardData, "", 0, any, library_call<13>) \
  X(cudnnConvolutionBackwardFilter, "", 0, any, library_call<13>) \
  \
  X(cuProfilerStart, "cuProfilerStart", 4000, any, profiler_call<true>) \
  X(cuProfilerStop, "cuProfilerStop", 4000, any, profiler_call<false>) \
  X(cuptiSubscribe, "", 0, any, (give_way<void*, void*, void*>)) \
  X(cuptiSubscribe_v2, "", 0, any, (give_way<void*, void*, void*, void*>)) \
  X(cuptiActivityRegisterCallbacks, "", 0, any, (give_way<void*, void*>)) \
  X(cuptiActivityRegisterTimestampCallback, "", 0, any, give_way<void*>) \
  X(cuptiActivityEnable, "", 0, any, give_way<int>) \
  X(cuptiActivityEnableContext, "", 0, any, (give_way<void*, int>)) \
  \
  X(cudaMemcpyAsync, "", 0, any, runtime_copy) \
  X(cudaMemsetAsync, "", 0, any, runtime_memset) \
  KERNMARK_FOR_BOTH_STREAMS(X, cudaLaunchKernel, "", 0, runtime_launch_kernel) \
  KERNMARK_FOR_BOTH_STREAMS(X, cudaLaunchCooperativeKernel, "", 0, runtime_launch_kernel) \
  KERNMARK_FOR_BOTH_STREAMS(X, cudaLaunchKernelExC, "", 0, runtime_launch_kernel_ex) \
  KERNMARK_FOR_BOTH_STREAMS(X, __cudaLaunchKernel, "", 0, runtime_launch_kernel) \
  KERNMARK_FOR_BOTH_STREAMS(X, cudaGraphLaunch, "", 0, launch_graph)
// clang-format on
