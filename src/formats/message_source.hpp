#pragma once

#include <memory>

#include "formats/message_format.hpp"

namespace weir::formats {

/// For the spec of a source whose format reads more of a message than its body, such as the key of a change
/// event. The replay of dead letters finds it by `dynamic_cast`, and uses it in place of `parse_again`.
class MessageSource {
 public:
  virtual std::shared_ptr<const MessageFormat> message_format() const = 0;

 protected:
  ~MessageSource() = default;
};

}  // namespace weir::formats
