#include "record/structural_index.hpp"

// The only user of simdjson's internal interface. json_reader_test.cpp checks the result against its
// public parser, which is what makes an upgrade safe.
#include <simdjson.h>

#include <algorithm>
#include <new>

namespace weir {

struct StructuralIndex::Parser {
  std::unique_ptr<simdjson::internal::dom_parser_implementation> stages;
};

StructuralIndex::StructuralIndex() : parser_(std::make_unique<Parser>()) {}
StructuralIndex::~StructuralIndex() = default;

StructuralIndex::Verdict StructuralIndex::build(std::string_view text) {
  // The index takes four bytes for each byte of text, so one grown for a huge record is given back.
  constexpr size_t usual_capacity = size_t{1} << 20;
  const size_t capacity = std::max(usual_capacity, text.size());
  auto& stages = parser_->stages;
  if (stages == nullptr || stages->capacity() < capacity || stages->capacity() > 4 * capacity) {
    if (simdjson::get_active_implementation()->create_dom_parser_implementation(capacity, 1, stages) !=
        simdjson::SUCCESS) {
      throw std::bad_alloc();
    }
  }
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  switch (stages->stage1(bytes, text.size(), simdjson::stage1_mode::regular)) {
    case simdjson::SUCCESS:
      return Verdict::ok;
    case simdjson::EMPTY:
      return Verdict::empty;
    case simdjson::UNCLOSED_STRING:
      return Verdict::unclosed_string;
    case simdjson::UNESCAPED_CHARS:
      return Verdict::control_character;
    default:
      return Verdict::not_utf8;
  }
}

const uint32_t* StructuralIndex::tokens() const { return parser_->stages->structural_indexes.get(); }

}  // namespace weir
