// The distinct labels of a category.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <vector>

#include "importer/dtypes.hpp"

namespace importer
{

// The labels of one block, which it does not copy. To stay in the cache it recognises only the
// first few thousand when they come again, so later ones may be listed twice. One thread.
class LabelList
{
  public:
    struct Item {
        std::string_view text;
        uint64_t hash;
    };

    explicit LabelList(size_t rows);

    // Returns its place in `items`.
    int32_t add(std::string_view text);

    std::vector<Item> items;

  private:
    size_t rows_;
    size_t calls_ = 0;
    std::vector<uint16_t> slots_; // a place plus one, or 0 if the slot is free
};

// Starts a bare NA or the like, until the whole column shows if it is a label. No UTF-8 has it.
constexpr char UNDECIDED_MARK = '\xff';

// In a dictionary's memory: its id, its size, and then its text, padded with zeroes.
struct StoredLabel {
    const uint32_t *words;

    int32_t id() const
    {
        return static_cast<int32_t>(words[0]);
    }
    std::string_view text() const
    {
        return {reinterpret_cast<const char *>(words + 2), words[1]};
    }
};

struct SortedLabels {
    std::vector<StoredLabel> labels;
    std::vector<int32_t> codes; // by id plus one, so that -1 stays -1
};

// Gives each label of a column an id, for blocks that are read at the same time.
class Dictionary
{
  public:
    explicit Dictionary(size_t column_count);

    // Returns the id of each. Any thread.
    std::vector<int32_t> add(const LabelList &labels);
    size_t size() const
    {
        return next_id_;
    }

    // Nothing can be added afterwards.
    SortedLabels sort(bool are_undecided_missing);

  private:
    struct Slot {
        uint32_t hash;
        uint32_t word; // where the label is stored, or 0 if the slot is free
    };
    struct Shard {
        std::mutex mutex;
        std::vector<Slot> slots;
        std::vector<uint32_t> words = {0};
        size_t count = 0;

        Slot &slot_at(size_t place)
        {
            return slots[place & (slots.size() - 1)];
        }
        void grow();
        void prefetch_label(uint32_t hash);
    };
    int32_t add_to(Shard &shard, const LabelList::Item &label);

    std::vector<Shard> shards_;
    std::atomic<size_t> next_id_ = 0;
};

} // namespace importer
