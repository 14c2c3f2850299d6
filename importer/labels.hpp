// The distinct labels of a category.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <vector>

#include "importer/resources.hpp"

namespace importer
{

// Numbers distinct texts from 0, in the order of their coming, and keeps a copy. One thread.
class LabelSet
{
  public:
    uint32_t add(std::string_view label, uint64_t hash);
    uint32_t add(std::string_view label)
    {
        return add(label, hash_of(label));
    }
    size_t size() const
    {
        return ends_.size() - 1;
    }
    std::string_view operator[](size_t index) const
    {
        return {text_.data() + ends_[index], ends_[index + 1] - ends_[index]};
    }
    void stop_adding()
    {
        slots_ = std::vector<Slot>();
    }

    static uint64_t hash_of(std::string_view label);

  private:
    struct Slot {
        uint32_t hash;
        uint32_t number; // the index plus one, or 0 if the slot is free
    };
    void grow();

    std::vector<Slot> slots_;
    std::vector<size_t> ends_ = {0};
    std::vector<char> text_;
};

// Starts a bare NA or the like, until the whole column shows if it is a label. No UTF-8 has it.
constexpr char UNDECIDED_MARK = '\xff';

struct SortedLabels {
    std::vector<std::string_view> labels; // into the dictionary
    std::vector<int32_t> codes;           // by id plus one, so that -1 stays -1
};

// Gives each label of a column an id, for blocks that are read at the same time.
class Dictionary
{
  public:
    explicit Dictionary(size_t column_count);

    // Returns the id of each. Any thread.
    std::vector<int32_t> add(const LabelSet &labels);
    size_t size() const
    {
        return next_id_;
    }

    // Nothing can be added afterwards.
    SortedLabels sort(bool are_undecided_missing);

  private:
    struct Shard {
        std::mutex mutex;
        LabelSet labels;
        std::vector<int32_t> ids;
    };
    std::vector<Shard> shards_;
    std::atomic<size_t> next_id_ = 0;
};

} // namespace importer
