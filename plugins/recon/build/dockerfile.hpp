// What a Dockerfile does, as far as that can be done without Docker or a network.
#pragma once

#include "build/settings.hpp"

namespace crs {

struct Instruction {
  std::string name;  ///< In lower case.
  std::string text;  ///< On one line, with the variables that the file sets filled in.
};

std::vector<Instruction> instructions_of(const std::string& dockerfile);

/// A repository that the image gets, and where it puts it.
struct Checkout {
  std::string url;
  std::string folder;
};

/// An OSS-Fuzz project's image. The Bash in it needs parts/oss_fuzz.sh, and COPY reads `$context`.
struct Image {
  std::string folder = "/src";  ///< The last WORKDIR.
  std::vector<Checkout> checkouts = {};
  std::string whole_copy = {};  ///< Where `COPY . FOLDER` puts everything.
  std::string variables = {};   ///< Bash for ENV.
  std::string steps = {};       ///< Bash that does what can be done, and notes the rest.
};

Image image_of(const std::string& dockerfile);

/// A shell word for a path in the image, which starts from $SRC, $WORK or $OUT where it can.
std::string shell_path(const std::string& path);

}  // namespace crs
