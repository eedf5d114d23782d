#include "verdict/statistics.hpp"

#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

namespace weir::verdict {

using Binomial = boost::math::binomial_distribution<double>;

void PairedRatio::add(double old_value, double new_value) {
  const double logarithm = std::log(new_value / old_value);
  const double step = logarithm - mean_;
  mean_ += step / static_cast<double>(++pairs_);
  squares_ += step * (logarithm - mean_);
}

Interval PairedRatio::interval(double confidence) const {
  const auto count = static_cast<double>(pairs_);
  const double margin = quantile(boost::math::students_t(count - 1), (1 + confidence) / 2) *
                        std::sqrt(squares_ / (count - 1) / count);
  return {std::exp(mean_), std::exp(mean_ - margin), std::exp(mean_ + margin)};
}

Interval share_interval(uint64_t hits, uint64_t trials, double confidence) {
  const auto total = static_cast<double>(trials);
  const auto seen = static_cast<double>(hits);
  const double risk = (1 - confidence) / 2;
  return {seen / total, Binomial::find_lower_bound_on_p(total, seen, risk),
          Binomial::find_upper_bound_on_p(total, seen, risk)};
}

bool outnumbers(uint64_t more, uint64_t fewer, double confidence) {
  return more > fewer &&
         cdf(Binomial(static_cast<double>(more + fewer), 0.5), static_cast<double>(fewer)) <= 1 - confidence;
}

}  // namespace weir::verdict
