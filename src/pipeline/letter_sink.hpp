#pragma once

#include <functional>
#include <memory>
#include <span>

#include "config/component.hpp"

namespace weir::pipeline {

/// Takes dead letters, on an I/O thread. After an `unavailable` error the same letters come again.
using LetterHandler = std::function<Status(std::span<const Value> letters)>;

/// A sink for `Services::dead_letters` that gives the letters of every lane to `handler`.
std::shared_ptr<const config::SinkSpec> letter_sink(LetterHandler handler);

}  // namespace weir::pipeline
