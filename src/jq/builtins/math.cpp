#include <algorithm>
#include <array>
#include <cmath>

#include "jq/arithmetic.hpp"
#include "jq/builtins/builtin.hpp"
#include "jq/compare.hpp"

namespace weir::jq {
namespace {

template <class... Arguments>
Value calculate(Run& run, auto function, Arguments... arguments) {
  for (const Value argument : {arguments...}) {
    if (!argument.is(Kind::number)) return run.refuse(argument, "number required");
  }
  return function(arguments.as_double()...);
}

template <double (*function)(double)>
Value unary(Run& run, Value input) {
  return calculate(run, [](double x) { return tidy_number(function(x)); }, input);
}

// An integer is not taken through a double, which could change it.
template <double (*function)(double)>
Value rounding(Run& run, Value input) {
  const Value number = input.parsed_number();
  return number.form() == Form::integer ? number : unary<function>(run, number);
}

template <double (*function)(double, double)>
Value binary(Run& run, Value, Value left, Value right) {
  return calculate(run, [](double x, double y) { return tidy_number(function(x, y)); }, left, right);
}

Value fused_multiply_add(Run& run, Value, Value a, Value b, Value c) {
  return calculate(run, [](double x, double y, double z) { return tidy_number(std::fma(x, y, z)); }, a, b, c);
}

template <class Second, double (*function)(double, Second*)>
Value two_results(Run& run, Value input) {
  const auto both = [&](double x) {
    Second second{};
    const double first = function(x, &second);
    const std::array results{tidy_number(first), tidy_number(second)};
    return Value::array(run.arena.copy(std::span<const Value>(results)));
  };
  return calculate(run, both, input);
}

template <int category>
Value is_in(Run&, Value input) {
  return Value::boolean(input.is(Kind::number) && std::fpclassify(input.as_double()) == category);
}

Value absolute(Run& run, Value input) {
  return compare(run, input, Value::integer(0)) < 0 ? negate(run, input) : input;
}

int to_int(double x) {
  return static_cast<int>(std::clamp<int64_t>(truncated(Value::real(x)), -INT32_MAX, INT32_MAX));
}

// It takes time in proportion to the order.
template <double (*function)(int, double)>
Value bessel(Run& run, Value, Value order, Value at) {
  const auto charged = [&](double n, double x) {
    run.step(std::abs(to_int(n)));
    return tidy_number(function(to_int(n), x));
  };
  return calculate(run, charged, order, at);
}

double scale(double x, double exponent) { return std::ldexp(x, to_int(exponent)); }

// `lgamma` itself writes to a global.
double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

constexpr auto builtins = std::to_array<Builtin>({
    {"abs", "The absolute value, with its digits kept.", absolute},
    {"fabs", "The absolute value, as a double.", unary<std::fabs>},
    {"floor", "Rounded down.", rounding<std::floor>},
    {"ceil", "Rounded up.", rounding<std::ceil>},
    {"round", "Rounded, halves away from zero.", rounding<std::round>},
    {"rint", "Rounded, halves to even.", rounding<std::rint>},
    {"nearbyint", "Rounded, halves to even.", rounding<std::nearbyint>},
    {"trunc", "Rounded towards zero.", rounding<std::trunc>},
    {"infinite", "Positive infinity.", [](Run&, Value) { return Value::real(INFINITY); }},
    {"nan", "Not a number.", [](Run&, Value) { return Value::real(NAN); }},
    {"isinfinite", "Whether the input is infinite.", is_in<FP_INFINITE>},
    {"isnan", "Whether the input is NaN.", is_in<FP_NAN>},
    {"isnormal", "Whether the input is a normal number.", is_in<FP_NORMAL>},
    {"isfinite", "Whether the input is a number and not infinite.",
     R"(type == "number" and (isinfinite | not))"},
    {"sqrt", "The square root.", unary<std::sqrt>},
    {"cbrt", "The cube root.", unary<std::cbrt>},
    {"pow($x; $y)", "x to the power y.", binary<std::pow>},
    {"hypot($x; $y)", "The length of the hypotenuse.", binary<std::hypot>},
    {"exp", "e to this power.", unary<std::exp>},
    {"exp2", "2 to this power.", unary<std::exp2>},
    {"exp10", "10 to this power.", unary<::exp10>},
    {"expm1", "e to this power, less 1.", unary<std::expm1>},
    {"log", "The natural logarithm.", unary<std::log>},
    {"log2", "The logarithm to base 2.", unary<std::log2>},
    {"log10", "The logarithm to base 10.", unary<std::log10>},
    {"log1p", "The natural logarithm of 1 more.", unary<std::log1p>},
    {"logb", "The binary exponent.", unary<std::logb>},
    {"significand", "The binary mantissa, from 1 up to 2.", unary<::significand>},
    {"frexp", "[mantissa, binary exponent].", two_results<int, std::frexp>},
    {"modf", "[fraction, whole part].", two_results<double, std::modf>},
    {"ldexp($x; $e)", "x times 2 to the power e.", binary<scale>},
    {"scalb($x; $e)", "x times 2 to the power e.", binary<::scalb>},
    {"scalbln($x; $e)", "x times 2 to the power e.", binary<scale>},
    {"sin", "The sine.", unary<std::sin>},
    {"cos", "The cosine.", unary<std::cos>},
    {"tan", "The tangent.", unary<std::tan>},
    {"asin", "The arc sine.", unary<std::asin>},
    {"acos", "The arc cosine.", unary<std::acos>},
    {"atan", "The arc tangent.", unary<std::atan>},
    {"atan2($y; $x)", "The angle of the point.", binary<std::atan2>},
    {"sinh", "The hyperbolic sine.", unary<std::sinh>},
    {"cosh", "The hyperbolic cosine.", unary<std::cosh>},
    {"tanh", "The hyperbolic tangent.", unary<std::tanh>},
    {"asinh", "The inverse hyperbolic sine.", unary<std::asinh>},
    {"acosh", "The inverse hyperbolic cosine.", unary<std::acosh>},
    {"atanh", "The inverse hyperbolic tangent.", unary<std::atanh>},
    {"erf", "The error function.", unary<std::erf>},
    {"erfc", "1 less the error function.", unary<std::erfc>},
    {"tgamma", "The gamma function.", unary<std::tgamma>},
    {"gamma", "The logarithm of the gamma function.", unary<log_gamma>},
    {"lgamma", "The logarithm of the gamma function.", unary<log_gamma>},
    {"lgamma_r", "[that logarithm, the function's sign].", two_results<int, ::lgamma_r>},
    {"j0", "The Bessel function of the first kind, of order 0.", unary<::j0>},
    {"j1", "The same, of order 1.", unary<::j1>},
    {"jn($n; $x)", "The same, of order n.", bessel<::jn>},
    {"y0", "The Bessel function of the second kind, of order 0.", unary<::y0>},
    {"y1", "The same, of order 1.", unary<::y1>},
    {"yn($n; $x)", "The same, of order n.", bessel<::yn>},
    {"fmod($x; $y)", "The remainder, with the sign of x.", binary<std::fmod>},
    {"remainder($x; $y)", "The remainder that is nearest to zero.", binary<std::remainder>},
    {"drem($x; $y)", "The remainder that is nearest to zero.", binary<std::remainder>},
    {"fmin($x; $y)", "The lesser.", binary<std::fmin>},
    {"fmax($x; $y)", "The greater.", binary<std::fmax>},
    {"fdim($x; $y)", "x less y, or 0 if that is negative.", binary<std::fdim>},
    {"fma($x; $y; $z)", "x times y plus z, rounded once.", fused_multiply_add},
    {"copysign($x; $y)", "x with the sign of y.", binary<std::copysign>},
    {"nextafter($x; $y)", "The next double after x, towards y.", binary<std::nextafter>},
    {"nexttoward($x; $y)", "The next double after x, towards y.", binary<std::nextafter>},
});

}  // namespace

Family math_builtins() { return {"Mathematics", builtins}; }

}  // namespace weir::jq
