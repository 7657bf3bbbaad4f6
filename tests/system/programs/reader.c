/* reader WAY FILE: uses a file in one of the ways that programs do, and ends well even if it cannot. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void* open_in_thread(void* path) { return fopen(path, "r"); }

int main(int count, char** words) {
  if (count != 3) return 2;
  const char* way = words[1];
  char* path = words[2];
  if (!strcmp(way, "open")) open(path, O_RDONLY);
  if (!strcmp(way, "update")) open(path, O_RDWR);
  if (!strcmp(way, "openat")) openat(open(".", O_DIRECTORY), path, O_RDONLY);
  if (!strcmp(way, "fopen")) fopen(path, "r");
  if (!strcmp(way, "freopen") && !freopen(path, "r", stdin)) return 0;
  if (!strcmp(way, "map")) mmap(NULL, 1, PROT_READ, MAP_SHARED, open(path, O_RDONLY), 0);
  if (!strcmp(way, "plugin")) dlopen(path, RTLD_NOW);
  if (!strcmp(way, "unloaded")) {
    void* plugin = dlopen(path, RTLD_NOW);
    if (plugin) dlclose(plugin);
  }
  if (!strcmp(way, "thread")) {
    pthread_t thread;
    pthread_create(&thread, NULL, open_in_thread, path);
    pthread_join(thread, NULL);
  }
  if (!strcmp(way, "spawn")) {
    pid_t child;
    char* command[] = {path, NULL};
    if (!posix_spawn(&child, path, NULL, NULL, command, environ)) waitpid(child, NULL, 0);
  }
  if (!strcmp(way, "abrupt")) {
    open(path, O_RDONLY);
    _exit(0);
  }
  return 0;
}
