#include "harness/starters.hpp"

#include <boost/algorithm/hex.hpp>

namespace crs::recon {
namespace {

constexpr const char* kTexts[] = {R"({"a":[1,-2.5,"b\n",true,null],"c":{"d":""}})",
                                  "[1,[2],{}]",
                                  "\"a\"",
                                  R"(<a b="c">d<e f='1'/><!--g--></a>)",
                                  "a: 1\nb:\n  - [c, \"d\"]\n",
                                  "[a]\nb = 1\nc = \"d\"\n",
                                  "a = 1;\nb = { c = \"d\"; };\n",
                                  "a,b\n1,\"c d\"\n",
                                  "# a\n\n*b* [c](d)\n",
                                  "GET /a?b=c HTTP/1.1\r\nHost: d\r\n\r\n",
                                  "a://b:1/c?d#e"};

constexpr const char* kHexFiles[] = {
    // PNG
    "89504e470d0a1a0a0000000d4948445200000002000000020802000000fdd49a730000001949444154780101"
    "0e00f1ff00616263646566016768696a6b6c211604d0ec6e86910000000049454e44ae426082",
    // GIF
    "47494638396101000100800000000000ffffff2c00000000010001000002024401003b",
    // BMP
    "424d460000000000000036000000280000000200000002000000010018000000000010000000010000000100"
    "00000000000000000000000102030405060708090a0b0c0d0e0f",
    // WAV
    "524946464800000057415645666d74201400000001000100401f0000803e0000020010000200010064617461"
    "200000000008101820283038404850586068707880889098a0a8b0b8c0c8d0d8e0e8f0f8",
    // AIFF
    "464f524d0000003e41494646434f4d4d000000120001000000080010400bfa0000000000000053534e440000"
    "0018000000000000000000102030405060708090a0b0c0d0e0f0",
    // gzip
    "1f8b08000000000002034b4c4a564884602e006a05be510c000000",
    // zlib
    "789c4b4c4a564884602e0019ee03bd",
    // ZIP
    "504b0304140000000800000021006a05be51090000000c00000001000000614b4c4a564884602e00504b0102"
    "1403140000000800000021006a05be51090000000c0000000100000000000000000000008001000000006150"
    "4b050600000000010001002f000000280000000000",
};

}  // namespace

const std::vector<std::string>& starters() {
  static const std::vector<std::string> all = [] {
    std::vector<std::string> documents(std::begin(kTexts), std::end(kTexts));
    for (const std::string hex : kHexFiles) documents.push_back(boost::algorithm::unhex(hex));
    return documents;
  }();
  return all;
}

}  // namespace crs::recon
