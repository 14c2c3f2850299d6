// Takes a sweep's steps over one tile.
#pragma once

#include "gpu/cuda/sweep/reduce.cuh"
#include "gpu/cuda/sweep/rows.cuh"
#include "gpu/cuda/sweep/tally.cuh"
#include "gpu/cuda/sweep/transfer.cuh"
#include "gpu/steps/source.hpp"

namespace sweep
{

// Those that a kernel knows. PLAIN has none for rows or cells.
enum class Steps { BASIC, PLAIN, ALL };

// The commonest steps of small jobs, which have kernels of their own. Their values fill a Word.
__host__ __device__ constexpr bool is_basic(unsigned operation)
{
    return operation == GPU_ADD || operation == GPU_SUBTRACT || operation == GPU_MULTIPLY ||
           operation == GPU_DIVIDE || operation == GPU_SQUARE || operation == GPU_SUM ||
           operation == GPU_STORE;
}

// A step is repeated for each of a thread's elements, so costly operations are called. Those that
// dwarf a dispatch share one call, which keeps the kernels small.
template <gpu_operation Operation> constexpr bool IS_LONG = gpu::Facts<Operation>::COST >= 16;

#define LONG_CASE(constant, ...)                                                                   \
    case constant:                                                                                 \
        if constexpr (IS_LONG<constant> && gpu::TAKES<constant, T>)                                \
            return gpu::apply<constant>(a, b);                                                     \
        break;

template <typename T> __device__ __noinline__ T call_long(unsigned operation, T a, T b)
{
    switch (operation) {
        GPU_ELEMENTWISE(LONG_CASE)
    }
    return a;
}

template <gpu_operation Operation, typename T> __device__ __noinline__ T call(T a, T b)
{
    return gpu::apply<Operation>(a, b);
}

template <gpu_operation Operation, typename T> INLINE auto apply(Step step, T a, T b)
{
    if constexpr (IS_LONG<Operation>)
        return call_long(step.operation(), a, b);
    else if constexpr (gpu::Facts<Operation>::COST * sizeof(T) > 48)
        return call<Operation>(a, b);
    else
        return gpu::apply<Operation>(a, b);
}

template <typename Word> INLINE void choose(Share<Word> &share, const Word *b, unsigned else_slot)
{
    Word c[LENGTH<Word>];
    share.template fetch<true>(GPU_FROM_SLOT, else_slot, c);
    EACH(index, LENGTH<Word>) share.a[index] = unsigned(share.a[index]) ? b[index] : c[index];
}

#define CONVERT_CASE(constant, ...)                                                                \
    if constexpr (sizeof(gpu::Computed<constant>) <= sizeof(Word) &&                               \
                  !std::is_same_v<gpu::Stored<constant>, T>) {                                     \
        if (dtype == constant) {                                                                   \
            EACH(index, LENGTH<Word>)                                                              \
            a[index] = write<Word>(gpu::convert<constant>(read<T>(a[index])));                     \
            return;                                                                                \
        }                                                                                          \
    }

template <typename T, typename Word> INLINE void convert(unsigned dtype, Word *a)
{
    GPU_CLASSES(CONVERT_CASE)
    // Only a value that float32 may not hold needs it.
    if constexpr (!std::is_same_v<T, float>) {
        CONVERT_CASE(GPU_FLOAT16)
    }
}

template <gpu_operation Operation, typename T, typename Word>
INLINE void compute_in(Share<Word> &share, Word *b, Step step)
{
    Word *a = share.a;
    if constexpr (gpu::Facts<Operation>::RULE == GPU_REDUCING) {
        reduce<Operation, T>(share, b, step.extra());
    } else if constexpr (gpu::Facts<Operation>::RULE == GPU_GENERATING) {
        const gpu::Recipe recipe = gpu::read_recipe<Operation>(share.constants(step.extra()));
        const uint64_t first = share.row.first + share.offset;
        EACH(index, LENGTH<Word>)
        a[index] = write<Word>(gpu::generate<Operation, T>(first + share.distance(index), recipe));
    } else if constexpr (Operation == GPU_WITHIN) {
        const T low = read<T>(b[0]), high = read<T>(share.constant(step.extra()));
        EACH(index, LENGTH<Word>) a[index] = read<T>(a[index]) >= low && read<T>(a[index]) <= high;
    } else if constexpr (Operation == GPU_CONVERT) {
        convert<T>(step.extra(), a);
    } else {
        EACH(index, LENGTH<Word>)
        a[index] = write<Word>(apply<Operation>(step, read<T>(a[index]), read<T>(b[index])));
    }
}

template <gpu_operation Operation, typename T> __device__ constexpr bool takes()
{
    if constexpr (gpu::Facts<Operation>::RULE == GPU_REDUCING)
        return gpu::REDUCES<Operation, T>;
    else if constexpr (gpu::Facts<Operation>::RULE == GPU_GENERATING)
        return gpu::GENERATES<Operation, T>;
    else if constexpr (gpu::Facts<Operation>::RULE == GPU_OWN_RULE)
        return Operation != GPU_WITHIN || !gpu::IS_REAL<T>;
    else
        return gpu::TAKES<Operation, T>;
}

#define CLASS_CASE(constant, type)                                                                 \
    if constexpr (takes<Operation, type>() &&                                                      \
                  (Known == Steps::BASIC ? sizeof(type) == sizeof(Word)                            \
                                         : sizeof(type) <= sizeof(Word))) {                        \
        if (step.dtype() == constant)                                                              \
            return compute_in<Operation, type>(share, b, step);                                    \
    }

template <gpu_operation Operation, Steps Known, typename Word>
INLINE void compute([[maybe_unused]] Share<Word> &share, [[maybe_unused]] Word *b,
                    [[maybe_unused]] Step step)
{
    if constexpr (Operation == GPU_WHERE && Known != Steps::BASIC) {
        choose(share, b, step.extra());
    } else {
        if constexpr (Known != Steps::BASIC || is_basic(Operation)) {
            GPU_CLASSES(CLASS_CASE)
        }
        __builtin_unreachable();
    }
}

#define COMPUTE_CASE(constant, ...)                                                                \
    case constant:                                                                                 \
        if constexpr (HasB == gpu::HAS_SECOND_OPERAND<constant>)                                   \
            return compute<constant, Known>(share, b, step);                                       \
        __builtin_unreachable();
#define ELEMENTWISE_CASE(constant, ...)                                                            \
    case constant:                                                                                 \
        if constexpr (HasB != gpu::HAS_SECOND_OPERAND<constant>)                                   \
            __builtin_unreachable();                                                               \
        else if constexpr (!IS_LONG<constant>)                                                     \
            return compute<constant, Known>(share, b, step);                                       \
        break;

#define TRANSFER_CASE(constant, is_possible)                                                       \
    case constant:                                                                                 \
        if constexpr (Known != Steps::BASIC && (is_possible))                                      \
            return transfer<constant>(share, b, step);                                             \
        else if constexpr (constant == GPU_STORE && (is_possible))                                 \
            return store<Word>(share, step.extra());                                               \
        __builtin_unreachable();

#define ROW_CASE(constant, ...)                                                                    \
    case constant:                                                                                 \
        if constexpr (Known != Steps::ALL || HasB != gpu::READS_B<constant>)                       \
            __builtin_unreachable();                                                               \
        else if constexpr (constant == GPU_TALLY_COUNT)                                            \
            return tally_as<gpu::Growing<Growth::COUNT>>(share, b, step.extra());                  \
        else if constexpr (constant == GPU_TALLY_SUM)                                              \
            return tally_sum(share, b, step);                                                      \
        else if constexpr (constant == GPU_TALLY_MAX)                                              \
            return tally_extreme(share, b, step);                                                  \
        else if constexpr (constant != GPU_TALLY_MIN) /* which goes on to the next case */         \
            return take_row_step<constant>(share, b, step);

// Without HasB, `b` is the accumulator, and is not used.
template <bool HasB, Steps Known, typename Word>
INLINE void dispatch(Share<Word> &share, Word *b, Step step)
{
    switch (step.operation()) {
        GPU_ELEMENTWISE(ELEMENTWISE_CASE)
        GPU_REDUCTIONS(COMPUTE_CASE)
        GPU_SOURCES(COMPUTE_CASE)
        GPU_CELL_STEPS(ROW_CASE)
        GPU_ROW_STEPS(ROW_CASE)
        COMPUTE_CASE(GPU_WITHIN)
        COMPUTE_CASE(GPU_CONVERT)
        TRANSFER_CASE(GPU_LOAD, !HasB)
        TRANSFER_CASE(GPU_STORE, !HasB)
        TRANSFER_CASE(GPU_NARROW, !HasB)
        TRANSFER_CASE(GPU_COMPACT, HasB)
        TRANSFER_CASE(GPU_GATHER, HasB && sizeof(Word) == sizeof(int64_t))
    case GPU_COUNT_RUNS:
        if constexpr (!HasB && Known != Steps::BASIC)
            return count_runs(share, step.extra());
        __builtin_unreachable();
    case GPU_CHECK:
        if (!HasB && Known != Steps::BASIC &&
            unsigned(__popc(share.bits_of(share.a))) != share.count)
            share.row.d_report->failed_checks[step.extra()] = 1;
        return;
    default:
        __builtin_unreachable();
    }
    // Each stands for any long operation, since it takes every class that one can have.
    compute<HasB ? GPU_POWER : GPU_ERF, Known>(share, b, step);
}

template <typename Word> INLINE void fetch_a(Share<Word> &share, Step step)
{
    if (step.a_origin() > GPU_FROM_ACCUMULATOR)
        share.template fetch<false>(step.a_origin(), step.a_index(), share.a);
}

// All of a block's threads come here together. The second operand lives only within its step, or
// the compiler would copy it from register to register at every one.
template <Steps Known, typename Word> INLINE void interpret(Share<Word> &share, bool may_join)
{
    const unsigned joint_bits = Known == Steps::PLAIN ? keep(may_join ? UINT8_MAX : 0) : 0;
    const unsigned last = share.row.steps_at + share.row.step_count;
    const unsigned end = Known == Steps::ALL ? last : keep(last);
    unsigned number = share.row.steps_at;
    do {
        const Step step = {gpu::reinterpret<uint2>(share.words[number].constant.bits)};
        if (step.b_origin() != GPU_FROM_NOWHERE) {
            Word b[LENGTH<Word>];
            if (step.b_origin() == GPU_FROM_ACCUMULATOR) {
                asm volatile(""); // Keeps these moves off the other path.
                EACH(index, LENGTH<Word>) b[index] = share.a[index];
            } else {
                share.template fetch<true>(step.b_origin(), step.b_index(), b);
            }
            fetch_a(share, step);
            dispatch<true, Known>(share, b, step);
        } else {
            fetch_a(share, step);
            if (Known == Steps::PLAIN && (step.b_index() & joint_bits)) {
                reduce_jointly(share, step);
                number += __popc(step.b_index()) - 1;
            } else {
                dispatch<false, Known>(share, share.a, step);
            }
        }
        if (step.save_slot() != GPU_NO_SLOT)
            share.save(step.save_slot());
    } while (++number < end);
}

} // namespace sweep
