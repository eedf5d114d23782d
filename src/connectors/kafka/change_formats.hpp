#pragma once

#include "config/expression.hpp"
#include "formats/message_format.hpp"

namespace weir::connectors::kafka {

struct ChangeReading {
  std::string format;
  /// A truncate clears all that the pipeline has written, which is wrong if that came from several topics.
  bool takes_truncates = true;
  config::Expression modified;
};

/// `plain`, and after it what makes changes of other programs' messages, and finishes weir's own.
std::shared_ptr<const formats::MessageFormat> change_messages(
    std::shared_ptr<const formats::MessageFormat> plain, ChangeReading reading);

}  // namespace weir::connectors::kafka
