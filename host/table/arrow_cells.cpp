#include "host/table/arrow_cells.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <utility>

#include "host/base/messages.hpp"
#include "host/table/cells.hpp"
#include "host/table/numbers.hpp"
#include "host/table/table.hpp"

namespace logis::host {
namespace {

constexpr double kSecondsInDay = 86400;

bool is_integer_format(std::string_view format) {
  return format.size() == 1 && std::strchr("cCsSiIlL", format[0]) != nullptr;
}

template <class Body>
void with_integer_type(char format, const Body& body) {
  switch (format) {
    case 'c': return body(std::int8_t{});
    case 'C': return body(std::uint8_t{});
    case 's': return body(std::int16_t{});
    case 'S': return body(std::uint16_t{});
    case 'i': return body(std::int32_t{});
    case 'I': return body(std::uint32_t{});
    case 'l': return body(std::int64_t{});
    default: return body(std::uint64_t{});
  }
}

std::optional<ColumnType> type_of_format(std::string_view format) {
  const auto is = [&](std::initializer_list<std::string_view> formats) {
    return std::ranges::count(formats, format) > 0;
  };
  const std::string_view kind = format.substr(0, 2);
  if (format == "b") return ColumnType::boolean;
  if (is_integer_format(format) || is({"e", "f", "g", "n"}) || kind == "d:" || kind == "tD") return ColumnType::number;
  if (kind == "td" || kind == "ts") return ColumnType::date;
  if (is({"u", "U", "z", "Z", "vu", "vz"}) || kind == "w:" || kind == "tt") return ColumnType::text;
  return {};
}

/// The unit is s, m, u or n.
double ticks_in_second(char unit) { return std::pow(1000.0, static_cast<double>(std::string_view("smun").find(unit))); }

/// Those after the colon.
std::vector<int> format_parameters(std::string_view format) {
  std::vector<int> numbers;
  for (size_t mark = format.find(':'); mark != std::string_view::npos; mark = format.find(',', mark + 1))
    std::from_chars(format.data() + mark + 1, format.data() + format.size(), numbers.emplace_back());
  return numbers;
}

double from_half(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  const double size = exponent == 31  ? (fraction == 0 ? HUGE_VAL : NAN)
                      : exponent == 0 ? std::ldexp(fraction, -24)
                                      : std::ldexp(fraction + 1024, exponent - 25);
  return bits >> 15 == 0 ? size : -size;
}

/// The double that its shortest spelling gives, so that a level's name gains no digits.
double as_spelt(float value) { return parse_cell(fmt::format("{}", value), '.').value_or(value); }

std::string time_of_day(double seconds) {
  const auto microseconds = std::llround(std::fmin(std::fmax(seconds, 0), kSecondsInDay) * 1e6);
  const std::int64_t whole = microseconds / 1'000'000;
  const std::int64_t fraction = microseconds % 1'000'000;
  return fmt::format("{:02}:{:02}:{:02}{}", whole / 3600, whole / 60 % 60, whole % 60,
                     fraction == 0 ? "" : fmt::format(".{:06}", fraction));
}

}  // namespace

/// Some adjacent cells of an array. Buffers need not be aligned.
struct ColumnImporter::Cells {
  const ArrowArray& array;
  size_t first;
  size_t count;

  const char* bytes(size_t buffer) const { return static_cast<const char*>(array.buffers[buffer]); }
  bool bit(size_t buffer, size_t r) const { return (bytes(buffer)[(first + r) / 8] >> (first + r) % 8 & 1) != 0; }
  bool has_nulls() const { return array.null_count != 0 && array.n_buffers > 0 && array.buffers[0] != nullptr; }
  bool is_null(size_t r) const { return has_nulls() && !bit(0, r); }

  /// Each cell is `words` of T.
  template <class T>
  T at(size_t r, size_t word = 0, size_t words = 1) const {
    T value;
    std::memcpy(&value, bytes(1) + ((first + r) * words + word) * sizeof(T), sizeof(T));
    return value;
  }

  template <class Offset>
  std::string_view string(size_t r) const {
    const auto length = static_cast<size_t>(at<Offset>(r + 1) - at<Offset>(r));
    return length == 0 ? std::string_view() : std::string_view(bytes(2) + at<Offset>(r), length);
  }

  /// Four words: the length, and then the text if it is short, or else its start, buffer and offset.
  std::string_view string_view(size_t r) const {
    constexpr size_t kLongestInline = 12;
    const auto word = [&](size_t k) { return size_t{at<std::uint32_t>(r, k, 4)}; };
    return {word(0) <= kLongestInline ? bytes(1) + 16 * (first + r) + 4 : bytes(2 + word(2)) + word(3), word(0)};
  }

  /// In two's complement, least word first.
  double decimal(size_t r, size_t words, int scale) const {
    long double value = at<std::int32_t>(r, words - 1, words);
    for (size_t k = words - 1; k-- > 0;) value = value * 0x1p32L + at<std::uint32_t>(r, k, words);
    return scale < 0 ? static_cast<double>(value) * std::pow(10.0, -scale)
                     : static_cast<double>(value) / std::pow(10.0, scale);
  }
};

ColumnImporter::ColumnImporter(const std::string& name, const ArrowSchema& type, ColumnNeed need)
    : type_(type),
      format_(type.format),
      keeps_spelling_(need == ColumnNeed::text),
      column_{.name = name, .origin = Origin::strings} {
  const std::optional<ColumnType> found = type_of_format(format_);
  if (!found) {
    refuse("column {} has {}, which is neither a number nor text; {} it", quote(name),
           format_.starts_with('+') ? "a nested type" : "the Arrow type " + quote(format_), option("drop"));
  }
  column_.type = *found;
  column_.is_duration = format_.starts_with("tD");
  column_.is_category = type.dictionary != nullptr;
  column_.is_ordered = column_.is_category && (type.flags & ARROW_FLAG_DICTIONARY_ORDERED) != 0;
  if (column_.is_category && type.dictionary->dictionary != nullptr)
    refuse("column {} is a dictionary of dictionaries; {} it", quote(name), option("drop"));
  if (*found == ColumnType::text || column_.is_category) text_.emplace(column_);
}

void ColumnImporter::append(const ArrowArray& array, std::int64_t first, std::int64_t count) {
  if (count == 0) return;
  const Cells cells{array, static_cast<size_t>(array.offset + first), static_cast<size_t>(count)};
  column_.is_category ? append_dictionary(cells) : append_plain(cells);
}

void ColumnImporter::append_dictionary(const Cells& indices) {
  const ArrowArray& dictionary = *indices.array.dictionary;
  ColumnImporter importer(column_.name, *type_.dictionary, ColumnNeed::text);
  if (dictionary.length > 0)
    importer.append_plain({dictionary, static_cast<size_t>(dictionary.offset), static_cast<size_t>(dictionary.length)});
  Column values = as_text(std::move(importer).take());
  column_.origin = values.origin;
  for (std::int32_t& code : values.codes)
    code = code < 0 ? -1 : text_->code_of(values.levels[static_cast<size_t>(code)]);
  with_integer_type(format_[0], [&]<class Integer>(Integer) {
    for (size_t r = 0; r < indices.count; ++r) {
      const auto index = static_cast<size_t>(static_cast<std::make_unsigned_t<Integer>>(indices.at<Integer>(r)));
      if (index >= values.codes.size() && !indices.is_null(r))
        refuse("column {} has a code with no level", quote(column_.name));
      column_.codes.push_back(indices.is_null(r) ? -1 : values.codes[index]);
    }
  });
}

void ColumnImporter::append_plain(const Cells& cells) {
  const std::string_view kind = format_.substr(0, 2);
  const auto ticks = [&](size_t r) { return static_cast<double>(cells.at<std::int64_t>(r)); };
  if (is_integer_format(format_)) {
    with_integer_type(format_[0], [&]<class Integer>(Integer) { add_integers<Integer>(cells); });
  } else if (format_ == "g") {
    add_numbers(cells, [&](size_t r) { return cells.at<double>(r); });
  } else if (format_ == "f") {
    add_numbers(cells, [&](size_t r) { return keeps_spelling_ ? as_spelt(cells.at<float>(r)) : cells.at<float>(r); });
  } else if (format_ == "e") {
    add_numbers(cells, [&](size_t r) { return from_half(cells.at<std::uint16_t>(r)); });
  } else if (format_ == "b") {
    add_numbers(cells, [&](size_t r) { return cells.bit(1, r) ? 1 : 0; });
  } else if (format_ == "n") {
    add_numbers(cells, [](size_t /*r*/) { return NAN; });
  } else if (kind == "d:") {
    const std::vector<int> sizes = format_parameters(format_);  // the digits, the scale and perhaps the bits
    const size_t words = sizes.size() > 2 ? static_cast<size_t>(sizes[2]) / 32 : 4;
    add_numbers(cells, [&, scale = sizes.at(1)](size_t r) { return cells.decimal(r, words, scale); });
  } else if (format_ == "tdD") {
    add_numbers(cells, [&](size_t r) { return cells.at<std::int32_t>(r); });
  } else if (kind == "td" || kind == "ts" || kind == "tD") {
    add_numbers(cells,
                [&, in_day = kSecondsInDay * ticks_in_second(format_.at(2))](size_t r) { return ticks(r) / in_day; });
  } else if (kind == "tt") {
    const char unit = format_.at(2);
    std::string text;
    add_texts(cells, [&](size_t r) -> std::string_view {
      return text = time_of_day((unit == 's' || unit == 'm' ? cells.at<std::int32_t>(r) : ticks(r)) /
                                ticks_in_second(unit));
    });
  } else if (kind == "w:") {
    const auto width = static_cast<size_t>(format_parameters(format_)[0]);
    add_texts(cells, [&](size_t r) { return std::string_view(cells.bytes(1) + (cells.first + r) * width, width); });
  } else if (format_[0] == 'v') {
    add_texts(cells, [&](size_t r) { return cells.string_view(r); });
  } else {
    const bool is_large = format_ == "U" || format_ == "Z";
    add_texts(cells,
              [&](size_t r) { return is_large ? cells.string<std::int64_t>(r) : cells.string<std::int32_t>(r); });
  }
}

void ColumnImporter::add_texts(const Cells& cells, const std::function<std::string_view(size_t)>& text_at) {
  const size_t known = column_.levels.size();
  for (size_t r = 0; r < cells.count; ++r) column_.codes.push_back(cells.is_null(r) ? -1 : text_->code_of(text_at(r)));
  if (!std::all_of(column_.levels.begin() + static_cast<ptrdiff_t>(known), column_.levels.end(), is_utf8))
    refuse("column {} holds bytes that are not UTF-8 text; {} it", quote(column_.name), option("drop"));
}

template <class Integer>
void ColumnImporter::add_integers(const Cells& cells) {
  // A level's name must not lose digits to a double, so from the first that would, the whole column is text.
  for (size_t r = 0; r < cells.count && keeps_spelling_ && !text_; ++r) {
    if (cells.is_null(r) || std::fabs(static_cast<double>(cells.at<Integer>(r))) < kLargestExactInteger) continue;
    const std::vector<double> earlier = std::exchange(column_.numbers, {});
    text_.emplace(column_);
    column_.origin = Origin::values;
    for (const double value : earlier)
      column_.codes.push_back(std::isnan(value) ? -1 : text_->code_of(fmt::format("{:.0f}", value)));
  }
  if (!text_) return add_numbers(cells, [&](size_t r) { return cells.at<Integer>(r); });
  std::string text;
  add_texts(cells, [&](size_t r) -> std::string_view { return text = std::to_string(cells.at<Integer>(r)); });
}

template <class NumberAt>
void ColumnImporter::add_numbers(const Cells& cells, const NumberAt& number_at) {
  column_.numbers.resize(column_.numbers.size() + cells.count);
  double* out = column_.numbers.data() + column_.numbers.size() - cells.count;
  for (size_t r = 0; r < cells.count; ++r) out[r] = static_cast<double>(number_at(r));
  for (size_t r = 0; r < cells.count && cells.has_nulls(); ++r) out[r] = cells.bit(0, r) ? out[r] : NAN;
}

}  // namespace logis::host
