// Preloaded, it makes every folder seem to be on NFS.
#include <sys/vfs.h>

int statfs(const char* path, struct statfs* system) {
  (void)path;
  *system = (struct statfs){.f_type = 0x6969};
  return 0;
}
