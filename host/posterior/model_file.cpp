// The model file: a version, sections and a checksum. docs/model-file.md gives the format.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <fstream>

#include "host/base/json.hpp"
#include "host/base/messages.hpp"
#include "host/posterior/model_sections.hpp"
#include "logis/output_file.hpp"

namespace logis {
namespace {

static_assert(std::endian::native == std::endian::little, "arrays are written as they lie in memory");

constexpr std::string_view kMagic = "\x89LOGIS\r\n";
constexpr std::uint64_t kFormatVersion = 2;
constexpr size_t kWordBytes = sizeof(std::uint64_t);

void append_number(std::string& bytes, std::uint64_t value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

host::Sections read_sections(host::ByteReader reader) {
  host::Sections sections;
  while (!reader.done()) {
    const std::string_view name = reader.take(reader.number());
    host::require_agreement(sections.bytes.emplace(name, reader.take(reader.number())).second);
  }
  return sections;
}

Model model_of(host::Sections sections) {
  auto state = std::make_shared<ModelState>(host::take_state(sections));
  for (const auto& [name, bytes] : sections.bytes) {
    if (!name.starts_with(host::kExtraPrefix))
      host::refuse("the model file has a section {} that this logis does not know; it needs a newer logis",
                   quote(name));
    state->extra_sections.emplace(name, bytes);
  }
  return Model(std::move(state));
}

}  // namespace

std::string Model::to_bytes() const {
  host::Sections sections = host::sections_of(*state_);
  sections.bytes.insert(state_->extra_sections.begin(), state_->extra_sections.end());
  size_t size = kMagic.size() + 2 * kWordBytes;
  for (const auto& [name, content] : sections.bytes) size += 2 * kWordBytes + name.size() + content.size();

  std::string bytes(kMagic);
  bytes.reserve(size);
  append_number(bytes, kFormatVersion);
  for (const auto& [name, content] : sections.bytes) {
    for (const std::string_view part : {std::string_view(name), content}) {
      append_number(bytes, part.size());
      bytes += part;
    }
  }
  append_number(bytes, XXH64(bytes.data(), bytes.size(), 0));
  return bytes;
}

Model Model::from_bytes(std::string_view bytes) {
  if (!bytes.starts_with(kMagic)) host::refuse("this is not a logis model file");
  if (bytes.size() < kMagic.size() + 3 * kWordBytes)
    host::refuse("the model file is damaged: it is cut short; fit the model again");
  const std::string_view covered = bytes.substr(0, bytes.size() - kWordBytes);
  host::ByteReader reader(covered.substr(kMagic.size()));
  const std::uint64_t version = reader.number();
  if (version > kFormatVersion) {
    host::refuse(
        "the model file has format version {}, and this logis reads up to {}; it needs a newer logis, or is damaged",
        version, kFormatVersion);
  }
  if (host::ByteReader(bytes.substr(covered.size())).number() != XXH64(covered.data(), covered.size(), 0))
    host::refuse("the model file is damaged: its checksum is wrong; copy it again, or fit the model again");
  try {
    return model_of(version == 1 ? host::sections_of_format_1(reader) : read_sections(reader));
  } catch (const host::Json::exception&) {
    host::refuse("the model file is damaged: its description cannot be read; fit the model again");
  } catch (const std::out_of_range& error) {
    host::refuse("the model file is damaged: {}; fit the model again", error.what());
  }
}

void Model::save(const std::filesystem::path& path) const {
  OutputFile file(path);
  file.write(to_bytes());
  file.commit();
}

Model Model::load(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) host::refuse("{}: {}", printable(path.string()), std::generic_category().message(errno));
  // A data file given by mistake is refused from its first bytes.
  std::error_code not_a_file;
  const size_t size = std::filesystem::file_size(path, not_a_file);
  std::string bytes;
  for (size_t piece = kMagic.size(); file && (bytes.empty() || bytes.starts_with(kMagic));
       piece = std::max<size_t>(bytes.size(), not_a_file ? 1U << 18U : size)) {
    const size_t length = bytes.size();
    bytes.resize(length + piece);
    file.read(bytes.data() + length, static_cast<std::streamsize>(piece));
    bytes.resize(length + static_cast<size_t>(file.gcount()));
  }
  try {
    return from_bytes(bytes);
  } catch (const Error& error) {
    host::refuse("{}: {}", printable(path.string()), error.marked());
  }
}

}  // namespace logis
