#include "record/batch.hpp"

namespace weir {

void Batch::keep_alive(std::shared_ptr<const void> owner, size_t bytes) {
  own_->owners.push_back(std::move(owner));
  own_->owned_bytes += bytes;
}

const Origin* Batch::add_origin(const Origin& origin) {
  return arena_->make(Origin{arena_->copy(origin.name), origin.position_name, origin.details});
}

Batch Batch::split(std::vector<Row> some) {
  Batch part;
  part.lane = lane;
  part.rows = std::move(some);
  part.decode = decode;
  part.records_ = records_;
  part.storage_ = storage_;
  part.keep_alive(own_);
  return part;
}

void Batch::release_memory() {
  rows = std::vector<Row>();
  storage_ = own_ = std::make_shared<Storage>();
  arena_ = &own_->arena;
}

size_t Batch::bytes() const {
  return own_->input.capacity() + own_->arena.size() + own_->owned_bytes + (rows.capacity() * sizeof(Row));
}

}  // namespace weir
