#include "importer/labels.hpp"

#include <algorithm>
#include <cstring>

namespace importer
{
namespace
{

constexpr size_t MAX_SHARDS = 64;

// Sorts ids by their labels: into buckets between sampled labels, and then each bucket.
std::vector<int32_t> sort_ids(const std::vector<std::string_view> &labels)
{
    constexpr size_t BUCKET_LABELS = 8192;
    constexpr size_t MAX_BUCKETS = 4096;
    size_t buckets = std::min(labels.size() / BUCKET_LABELS + 1, MAX_BUCKETS);
    std::vector<std::string_view> bounds;
    for (size_t bucket = 1; bucket < buckets; bucket++)
        bounds.push_back(labels[labels.size() / buckets * bucket]);
    std::sort(bounds.begin(), bounds.end());

    std::vector<uint16_t> bucket_of(labels.size());
    run_in_parallel(buckets, [&](size_t part) {
        size_t end = labels.size() * (part + 1) / buckets;
        for (size_t id = labels.size() * part / buckets; id < end; id++)
            bucket_of[id] =
                std::upper_bound(bounds.begin(), bounds.end(), labels[id]) - bounds.begin();
    });
    std::vector<size_t> starts(buckets + 1);
    for (uint16_t bucket : bucket_of)
        starts[bucket]++;
    for (size_t bucket = 0; bucket < buckets; bucket++)
        starts[bucket + 1] += starts[bucket];
    std::vector<int32_t> ids(labels.size());
    for (size_t id = 0; id < labels.size(); id++)
        ids[--starts[bucket_of[id]]] = static_cast<int32_t>(id);
    run_in_parallel(buckets, [&](size_t bucket) {
        std::sort(ids.data() + starts[bucket], ids.data() + starts[bucket + 1],
                  [&](int32_t left, int32_t right) { return labels[left] < labels[right]; });
    });
    return ids;
}

} // namespace

uint64_t LabelSet::hash_of(std::string_view label)
{
    return std::hash<std::string_view>{}(label);
}

void LabelSet::grow()
{
    std::vector<Slot> slots(std::max<size_t>(slots_.size() * 2, 16));
    for (Slot slot : slots_) {
        size_t place = slot.hash;
        while (slots[place &= slots.size() - 1].number != 0)
            place++;
        slots[place] = slot;
    }
    slots_ = std::move(slots);
}

uint32_t LabelSet::add(std::string_view label, uint64_t hash)
{
    if (size() * 3 >= slots_.size() * 2)
        grow();
    auto short_hash = static_cast<uint32_t>(hash);
    for (size_t place = short_hash;; place++) {
        Slot &slot = slots_[place & (slots_.size() - 1)];
        if (slot.number == 0) {
            text_.insert(text_.end(), label.begin(), label.end());
            ends_.push_back(text_.size());
            slot = {short_hash, static_cast<uint32_t>(size())};
            return slot.number - 1;
        }
        if (slot.hash == short_hash && (*this)[slot.number - 1] == label)
            return slot.number - 1;
    }
}

Dictionary::Dictionary(size_t column_count)
    : shards_(std::clamp<size_t>(16 * MAX_SHARDS / column_count, 1, MAX_SHARDS))
{
}

std::vector<int32_t> Dictionary::add(const LabelSet &labels)
{
    std::vector<std::vector<uint32_t>> members(shards_.size());
    std::vector<uint64_t> hashes(labels.size());
    for (uint32_t index = 0; index < labels.size(); index++) {
        hashes[index] = LabelSet::hash_of(labels[index]);
        members[(hashes[index] >> 32) % shards_.size()].push_back(index);
    }
    std::vector<int32_t> ids(labels.size());
    // Threads start at different shards, so that they do not queue behind one another.
    size_t first = labels.size() > 0 ? hashes[0] % shards_.size() : 0;
    for (size_t step = 0; step < shards_.size(); step++) {
        size_t place = (first + step) % shards_.size();
        if (members[place].empty())
            continue;
        Shard &shard = shards_[place];
        std::lock_guard lock(shard.mutex);
        for (uint32_t index : members[place]) {
            uint32_t number = shard.labels.add(labels[index], hashes[index]);
            if (number == shard.ids.size())
                shard.ids.push_back(static_cast<int32_t>(next_id_++));
            ids[index] = shard.ids[number];
        }
    }
    return ids;
}

SortedLabels Dictionary::sort(bool are_undecided_missing)
{
    for (Shard &shard : shards_)
        shard.labels.stop_adding();
    std::vector<std::string_view> by_id(size());
    for (Shard &shard : shards_) {
        for (size_t number = 0; number < shard.ids.size(); number++) {
            std::string_view label = shard.labels[number];
            bool is_decided = label.starts_with(UNDECIDED_MARK) && !are_undecided_missing;
            by_id[shard.ids[number]] = label.substr(is_decided ? 1 : 0);
        }
        shard.ids = std::vector<int32_t>();
    }
    SortedLabels sorted{{}, std::vector<int32_t>(size() + 1, -1)};
    sorted.labels.reserve(size());
    for (int32_t id : sort_ids(by_id)) {
        if (by_id[id].starts_with(UNDECIDED_MARK))
            continue;
        if (sorted.labels.empty() || sorted.labels.back() != by_id[id])
            sorted.labels.push_back(by_id[id]);
        sorted.codes[id + 1] = static_cast<int32_t>(sorted.labels.size() - 1);
    }
    return sorted;
}

} // namespace importer
