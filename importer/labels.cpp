#include "importer/labels.hpp"

#include <algorithm>
#include <bit>
#include <endian.h>
#include <malloc.h>

#include "base/common.h"
#include "importer/resources.hpp"

namespace importer
{
namespace
{

constexpr size_t MAX_SHARDS = 64;
constexpr size_t MAX_RECOGNISED = 4096;

// No two texts of one size below eight bytes have the same hash.
uint64_t hash_of(std::string_view text)
{
    auto mix = [](uint64_t bits) {
        bits = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15;
        bits = (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9;
        return bits ^ bits >> 32;
    };
    uint64_t hash = text.size();
    if (text.size() < sizeof hash) {
        for (unsigned char byte : text)
            hash = hash << 8 | byte;
        return mix(hash);
    }
    for (size_t word = 0; word < (text.size() - 1) / sizeof hash; word++)
        hash = mix(hash + element_at<uint64_t>(text.data(), word));
    return mix(hash + element_at<uint64_t>(text.data() + text.size() - sizeof hash, 0));
}

// For short texts it is several times as fast as memcmp.
inline bool is_same(std::string_view left, std::string_view right)
{
    size_t size = left.size();
    if (size != right.size())
        return false;
    if (size < 4 || size > 16)
        return left == right;
    auto differ = [&](size_t at) {
        return element_at<uint32_t>(&left[at], 0) ^ element_at<uint32_t>(&right[at], 0);
    };
    size_t inner = size < 8 ? 0 : 4;
    return (differ(0) | differ(inner) | differ(size - 4 - inner) | differ(size - 4)) == 0;
}

size_t words_for(size_t text_bytes)
{
    return 2 + size_divide_up(text_bytes, sizeof(uint32_t));
}

// By words, which for short labels is several times as fast as memcmp.
constexpr auto comes_before = [](StoredLabel left, StoredLabel right) {
    size_t end = words_for(std::min(left.text().size(), right.text().size()));
    for (size_t word = 2; word < end; word++) {
        if (left.words[word] != right.words[word])
            return be32toh(left.words[word]) < be32toh(right.words[word]);
    }
    return left.text().size() < right.text().size();
};

// With its first bytes beside it, which settle most comparisons without a look at the label.
struct Keyed {
    __uint128_t start = 0;
    StoredLabel label;

    explicit Keyed(StoredLabel stored) : label(stored)
    {
        size_t end = words_for(label.text().size());
        for (size_t word = 2; word < words_for(sizeof start); word++)
            start = start << 32 | (word < end ? be32toh(label.words[word]) : 0);
    }

    bool operator<(const Keyed &other) const
    {
        return start == other.start ? comes_before(label, other.label) : start < other.start;
    }
};

// First into buckets between sampled labels, and then each bucket.
std::vector<StoredLabel> sort_labels(std::vector<StoredLabel> labels)
{
    constexpr size_t BUCKET_LABELS = 4096;
    constexpr size_t MAX_BUCKETS = 4096;
    size_t buckets = std::min(labels.size() / BUCKET_LABELS + 1, MAX_BUCKETS);
    std::vector<Keyed> bounds;
    for (size_t bucket = 1; bucket < buckets; bucket++)
        bounds.emplace_back(labels[labels.size() / buckets * bucket]);
    std::sort(bounds.begin(), bounds.end());

    std::vector<uint16_t> bucket_of(labels.size());
    run_in_parallel(buckets, [&](size_t part) {
        size_t end = labels.size() * (part + 1) / buckets;
        for (size_t index = labels.size() * part / buckets; index < end; index++)
            bucket_of[index] =
                std::upper_bound(bounds.begin(), bounds.end(), Keyed(labels[index])) -
                bounds.begin();
    });
    std::vector<size_t> starts(buckets + 1);
    for (uint16_t bucket : bucket_of)
        starts[bucket]++;
    for (size_t bucket = 0; bucket < buckets; bucket++)
        starts[bucket + 1] += starts[bucket];
    std::vector<StoredLabel> sorted(labels.size());
    for (size_t index = 0; index < labels.size(); index++)
        sorted[--starts[bucket_of[index]]] = labels[index];
    labels = std::vector<StoredLabel>();
    run_in_parallel(buckets, [&](size_t bucket) {
        StoredLabel *first = sorted.data() + starts[bucket];
        std::vector<Keyed> keyed(first, sorted.data() + starts[bucket + 1]);
        std::sort(keyed.begin(), keyed.end());
        std::ranges::transform(keyed, first, &Keyed::label);
    });
    return sorted;
}

} // namespace

LabelList::LabelList(size_t rows)
    : rows_(rows), slots_(4 * std::bit_ceil(std::min(rows, MAX_RECOGNISED)))
{
}

int32_t LabelList::add(std::string_view text)
{
    uint64_t hash = hash_of(text);
    // Where few labels come twice, looking for them costs more than it saves.
    if (++calls_ > slots_.size() / 2 && items.size() > calls_ / 4 * 3) {
        items.reserve(rows_);
        items.push_back({text, hash});
        return static_cast<int32_t>(items.size() - 1);
    }
    size_t mask = slots_.size() - 1;
    size_t place = hash & mask;
    for (; slots_[place] != 0; place = (place + 1) & mask) {
        const Item &item = items[slots_[place] - 1];
        if (item.hash == hash && item.text.size() == text.size() &&
            (text.size() < sizeof hash || is_same(item.text, text)))
            return slots_[place] - 1;
    }
    items.push_back({text, hash});
    if (items.size() <= slots_.size() / 4)
        slots_[place] = items.size();
    return static_cast<int32_t>(items.size() - 1);
}

Dictionary::Dictionary(size_t column_count)
    : shards_(std::bit_floor(std::clamp<size_t>(16 * MAX_SHARDS / column_count, 1, MAX_SHARDS)))
{
}

void Dictionary::Shard::grow()
{
    std::vector<Slot> old(std::max<size_t>(slots.size() * 2, 16));
    slots.swap(old);
    for (Slot slot : old) {
        size_t place = slot.hash;
        while (slot.word != 0 && slot_at(place).word != 0)
            place++;
        if (slot.word != 0)
            slot_at(place) = slot;
    }
}

[[gnu::always_inline]] inline void Dictionary::Shard::prefetch_label(uint32_t hash)
{
    size_t place = hash;
    while (slot_at(place).hash != hash && slot_at(place).word != 0)
        place++;
    // A short label may reach into the next cache line.
    size_t word = slot_at(place).word;
    __builtin_prefetch(&words[word]);
    __builtin_prefetch(&words[std::min(word + 5, words.size() - 1)]);
}

int32_t Dictionary::add_to(Shard &shard, const LabelList::Item &label)
{
    auto hash = static_cast<uint32_t>(label.hash);
    size_t place = hash;
    for (; shard.slot_at(place).word != 0; place++) {
        StoredLabel stored{&shard.words[shard.slot_at(place).word]};
        if (shard.slot_at(place).hash == hash && is_same(stored.text(), label.text))
            return stored.id();
    }
    size_t word = shard.words.size();
    if (word > UINT32_MAX)
        throw std::bad_alloc();
    shard.words.resize(word + words_for(label.text.size()));
    uint32_t *words = &shard.words[word];
    words[0] = next_id_++;
    words[1] = label.text.size();
    label.text.copy(reinterpret_cast<char *>(words + 2), label.text.size());
    shard.slot_at(place) = {hash, static_cast<uint32_t>(word)};
    if (++shard.count * 4 > shard.slots.size() * 3)
        shard.grow();
    return StoredLabel{words}.id();
}

std::vector<int32_t> Dictionary::add(const LabelList &labels)
{
    // A large dictionary is not in the cache, so slots and then labels are asked for in advance.
    constexpr size_t AHEAD = 12;
    const std::vector<LabelList::Item> &items = labels.items;
    size_t mask = shards_.size() - 1;
    std::vector<std::vector<uint32_t>> shares(shards_.size());
    for (std::vector<uint32_t> &share : shares)
        share.reserve(items.size() / shares.size() / 4 * 5);
    for (uint32_t index = 0; index < items.size(); index++)
        shares[items[index].hash >> 32 & mask].push_back(index);
    std::vector<int32_t> ids(items.size());
    // Threads start at different shards, so that they do not queue behind one another.
    size_t first = items.empty() ? 0 : items[0].hash;
    for (size_t step = 0; step < shards_.size(); step++) {
        const std::vector<uint32_t> &share = shares[(first + step) & mask];
        Shard &shard = shards_[(first + step) & mask];
        if (share.empty())
            continue;
        std::lock_guard lock(shard.mutex);
        if (shard.slots.empty())
            shard.grow();
        for (size_t next = 0; next < share.size() + 2 * AHEAD; next++) {
            if (next < share.size()) {
                __builtin_prefetch(&shard.slot_at(items[share[next]].hash));
                __builtin_prefetch(items[share[next]].text.data());
            }
            if (size_t nearer = next - AHEAD; nearer < share.size())
                shard.prefetch_label(static_cast<uint32_t>(items[share[nearer]].hash));
            if (size_t due = next - 2 * AHEAD; due < share.size())
                ids[share[due]] = add_to(shard, items[share[due]]);
        }
    }
    return ids;
}

SortedLabels Dictionary::sort(bool are_undecided_missing)
{
    for (Shard &shard : shards_)
        shard.slots = std::vector<Slot>();
    if (size() > MIB)
        malloc_trim(0);
    std::vector<StoredLabel> labels;
    labels.reserve(size());
    for (Shard &shard : shards_) {
        for (size_t word = 1; word < shard.words.size();) {
            uint32_t *words = &shard.words[word];
            word += words_for(words[1]);
            bool is_undecided = StoredLabel{words}.text().starts_with(UNDECIDED_MARK);
            if (is_undecided && are_undecided_missing)
                continue;
            if (is_undecided) {
                char *text = reinterpret_cast<char *>(words + 2);
                memmove(text, text + 1, --words[1]);
                text[words[1]] = 0;
            }
            labels.push_back({words});
        }
    }
    labels = sort_labels(std::move(labels));
    // NA may have come both bare and in quotes.
    std::vector<int32_t> codes(size() + 1, -1);
    size_t count = 0;
    for (StoredLabel label : labels) {
        if (count == 0 || comes_before(labels[count - 1], label))
            labels[count++] = label;
        codes[label.id() + 1] = static_cast<int32_t>(count - 1);
    }
    labels.resize(count);
    return {std::move(labels), std::move(codes)};
}

} // namespace importer
