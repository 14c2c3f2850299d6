/* What the CUDA back end keeps for one lane. */
#pragma once

#include "gpu/cuda/kernels.h"

enum { GPU_STREAM_REPORTS = 4096 };

struct gpu_stream {
    cudaStream_t stream;
    int device;
    int multiprocessor_count;
    int takes_host_pointers;
    bool is_in_chain;
    bool may_be_running;
    int has_pools;               /* some vGPUs have none */
    cudaMemPool_t pool;          /* NULL until it is needed, as is the next */
    union gpu_report *h_reports; /* pinned, for blocks to report their findings in */
};

/* The back end's functions for passes. */
enum gpu_status gpu_cuda_sweep(struct gpu_stream *stream, const struct gpu_piece *pieces,
                               size_t count, struct gpu_error *error);
enum gpu_status gpu_cuda_take_turn(struct gpu_stream *stream, const struct gpu_routine *routine,
                                   size_t turn, struct gpu_error *error);
void gpu_cuda_begin_chain(struct gpu_stream *stream);
enum gpu_status gpu_cuda_end_chain(struct gpu_stream *stream, struct gpu_error *error);
enum gpu_status gpu_cuda_measure(struct gpu_stream *stream, const struct gpu_routine *routine,
                                 struct gpu_needs *needs, struct gpu_error *error);
