// SORT and ARGSORT, as a radix sort from the lowest digit up. It moves items, which are a sort's
// elements or an argsort's tags, between the output and a spare buffer.
#include <atomic>
#include <new>
#include <utility>

#include "gpu/cpu/routines/chunks.hpp"
#include "gpu/steps/sort_key.hpp"

namespace
{

using namespace gpu;

constexpr size_t BUCKETS = 1 << DIGIT_BITS;
constexpr size_t SHORTEST_CHUNK = 1 << 15;
constexpr size_t LONGEST_CHUNK = 1 << 18;
constexpr size_t CHUNKS_PER_CORE = 4;
constexpr size_t BATCH_BYTES = 128;

using Counts = size_t[BUCKETS];

// The scratch memory holds this, then Counts for each chunk, and then the spare buffer.
struct State {
    void *items;
    void *spare;
    std::atomic<uint64_t> varying_bits; // of the keys; a digit with none needs no pass
    Counts totals;
};

enum Action { LOAD, COUNT, MOVE, FINISH };

// A phase passes over all items. A step is a phase's work on a turn's length of them.
struct Phase {
    Action action;
    unsigned first_bit; // in the keys, of the digit
};

class Sort
{
  public:
    Sort(const gpu_routine &routine_, gpu_cpu_crew crew_)
        : routine(routine_), crew(crew_), tagging(routine),
          is_argsort(routine.operation == GPU_ARGSORT),
          item_bytes(is_argsort ? sizeof(uint64_t) : gpu_dtype_bytes(routine.dtype)),
          round_bits(is_argsort ? tagging.part_bits : tagging.key_bits),
          steps_per_phase(size_divide_up(routine.length, turn_length(crew))),
          steps_per_turn(size_max(1, turn_length(crew) / routine.length))
    {
        while (chunk_length < LONGEST_CHUNK &&
               chunk_length * CHUNKS_PER_CORE * crew.cores < routine.length)
            chunk_length *= 2;
        for (unsigned bit = 0; bit < tagging.key_bits; bit += DIGIT_BITS) {
            if (bit % round_bits == 0)
                phases[phase_count++] = {LOAD, bit};
            phases[phase_count++] = {COUNT, bit};
            phases[phase_count++] = {MOVE, bit};
        }
        phases[phase_count++] = {FINISH, 0};
    }

    gpu_needs measure() const
    {
        return {sizeof(State) + chunk_count() * sizeof(Counts) + routine.length * item_bytes,
                size_divide_up(phase_count * steps_per_phase, steps_per_turn)};
    }

    template <typename Bits> void take_turn(size_t turn) const
    {
        if (turn == 0)
            new (routine.d_scratch) State{routine.d_output, counts_of(chunk_count()), {}, {}};
        const auto key = SortKey<Bits>::of(routine);
        const size_t end = size_min(phase_count * steps_per_phase, (turn + 1) * steps_per_turn);
        for (size_t step = turn * steps_per_turn; step < end; step++) {
            const Phase phase = phases[step / steps_per_phase];
            const size_t first = step % steps_per_phase * turn_length(crew);
            const Chunks chunks{first, size_min(routine.length, first + turn_length(crew)),
                                chunk_length};
            if (phase.action == LOAD)
                load(chunks, key, phase.first_bit);
            else if (phase.action == FINISH)
                finish(chunks);
            else if (is_argsort)
                sort_digit(chunks, SortKey<uint64_t>{}, phase);
            else
                sort_digit(chunks, key, phase);
        }
    }

  private:
    const gpu_routine &routine;
    gpu_cpu_crew crew;
    Tagging tagging;
    bool is_argsort;
    size_t item_bytes;
    unsigned round_bits;
    size_t steps_per_phase;
    size_t steps_per_turn;
    size_t chunk_length = SHORTEST_CHUNK; // it divides a turn's length
    Phase phases[3 * 64 / DIGIT_BITS + 1]{};
    size_t phase_count = 0;

    size_t chunk_count() const
    {
        return size_divide_up(routine.length, chunk_length);
    }

    State &state() const
    {
        return *static_cast<State *>(routine.d_scratch);
    }

    size_t *counts_of(size_t chunk) const
    {
        return reinterpret_cast<size_t *>(&state() + 1) + chunk * BUCKETS;
    }

    template <typename Bits> void load(Chunks chunks, SortKey<Bits> key, unsigned first_bit) const
    {
        const auto *input = static_cast<const Bits *>(routine.d_input);
        chunks.share(crew, [&](size_t first, size_t end) {
            const SortKey<Bits> own_key = key; // which the stores cannot alias
            if (first_bit == 0) {
                const Bits first_key = own_key(input[0]);
                Bits varying_bits = 0;
                for (size_t index = first; index < end; index++)
                    varying_bits |= own_key(input[index]) ^ first_key;
                state().varying_bits |= varying_bits;
            }
            if (!is_argsort) {
                auto *elements = static_cast<Bits *>(state().items);
                for (size_t index = first; index < end; index++)
                    elements[index] = own_key.tidy(input[index]);
            } else if (first_bit == 0 || state().varying_bits >> first_bit) {
                auto *tags = static_cast<uint64_t *>(state().items);
                for (size_t index = first; index < end; index++)
                    tags[index] = tagging.tag(input, own_key, first_bit, tags, index);
            }
        });
    }

    template <typename Item> void sort_digit(Chunks chunks, SortKey<Item> key, Phase phase) const
    {
        if ((state().varying_bits >> phase.first_bit) % BUCKETS == 0)
            return;
        const auto digit_of = [key, shift = phase.first_bit % round_bits](Item item) {
            return size_t(key(item) >> shift) % BUCKETS;
        };
        if (phase.action == COUNT) {
            chunks.share(
                crew, [&](size_t first, size_t end) { count_chunk<Item>(first, end, digit_of); });
            accumulate(chunks);
            return;
        }
        chunks.share(crew,
                     [&](size_t first, size_t end) { move_chunk<Item>(first, end, digit_of); });
        if (chunks.end == routine.length)
            std::swap(state().items, state().spare);
    }

    template <typename Item, typename Digit>
    void count_chunk(size_t first, size_t end, Digit digit_of) const
    {
        const auto *items = static_cast<const Item *>(state().items);
        Counts counts{};
        for (size_t index = first; index < end; index++)
            counts[digit_of(items[index])]++;
        memcpy(counts_of(first / chunk_length), counts, sizeof counts);
    }

    // Replaces each chunk's counts with those of all chunks before it.
    void accumulate(Chunks chunks) const
    {
        Counts &totals = state().totals;
        if (chunks.first == 0)
            memset(totals, 0, sizeof totals);
        for (size_t chunk = 0; chunk < chunks.count(); chunk++) {
            size_t *counts = counts_of(chunks.first / chunk_length + chunk);
            for (size_t digit = 0; digit < BUCKETS; digit++)
                counts[digit] = std::exchange(totals[digit], totals[digit] + counts[digit]);
        }
    }

    // Items leave in batches. One by one, those of equally long buckets would evict each other
    // from the cache.
    template <typename Item, typename Digit>
    void move_chunk(size_t first, size_t end, Digit digit_of) const
    {
        constexpr size_t BATCH = BATCH_BYTES / sizeof(Item);
        const auto *items = static_cast<const Item *>(state().items);
        const size_t *earlier = counts_of(first / chunk_length);
        Item *targets[BUCKETS];
        auto *bucket = static_cast<Item *>(state().spare);
        for (size_t digit = 0; digit < BUCKETS; bucket += state().totals[digit++])
            targets[digit] = bucket + earlier[digit];

        Item batches[BUCKETS][BATCH];
        unsigned held[BUCKETS]{};
        for (size_t index = first; index < end; index++) {
            const Item item = items[index];
            const size_t digit = digit_of(item);
            const unsigned place = held[digit];
            batches[digit][place] = item;
            held[digit] = (place + 1) % BATCH;
            if (place == BATCH - 1) {
                memcpy(targets[digit], batches[digit], BATCH_BYTES);
                targets[digit] += BATCH;
            }
        }
        for (size_t digit = 0; digit < BUCKETS; digit++)
            if (held[digit])
                memcpy(targets[digit], batches[digit], held[digit] * sizeof(Item));
    }

    void finish(Chunks chunks) const
    {
        if (!is_argsort && state().items == routine.d_output)
            return;
        chunks.share(crew, [&](size_t first, size_t end) {
            if (is_argsort) {
                const auto *tags = static_cast<const uint64_t *>(state().items);
                auto *indexes = static_cast<uint64_t *>(routine.d_output);
                for (size_t index = first; index < end; index++)
                    indexes[index] = tagging.index_of(tags[index]);
            } else {
                memcpy(static_cast<char *>(routine.d_output) + first * item_bytes,
                       static_cast<char *>(state().items) + first * item_bytes,
                       (end - first) * item_bytes);
            }
        });
    }
};

} // namespace

gpu_needs gpu_cpu_sort_measure(const gpu_routine *routine, gpu_cpu_crew crew)
{
    return Sort(*routine, crew).measure();
}

void gpu_cpu_sort(const gpu_routine *routine, size_t turn, gpu_cpu_crew crew)
{
    const Sort sort(*routine, crew);
    with_bits_of(routine->dtype, [&](auto bits) { sort.take_turn<decltype(bits)>(turn); });
}
