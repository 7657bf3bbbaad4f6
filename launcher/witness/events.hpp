#pragma once

// What the witness tells tare-observe. The witness is the library that is preloaded into a user's program. It
// appends events to a record, each as its letter, its process's number, a space, a text and a null character.
namespace tare::witness {

inline constexpr const char* kLibrary = "libtare-witness.so";
// The record's path. Without it, the witness does nothing.
inline constexpr const char* kRecordVariable = "TARE_WITNESS";
// Where this is set, it also follows files and processes. That takes time, so only discarded runs ask for it.
inline constexpr const char* kFollowVariable = "TARE_WITNESS_FOLLOWS";

enum class Event : char {
  mpi_size = 'S',
  mpi_version = 'V',
  channel = 'C',  // a line of analysis/runlog/channels.hpp
  // The rest come only where it follows.
  began = 'B',     // it is in a new program; the text is the C library's version
  becoming = 'X',  // the process is about to become this program
  stayed = 'Y',    // that failed
  spawned = 'P',   // the process has been started as this program
  failed = 'F',    // a child ended with this status
  code = 'L',      // the path of a program or library in its memory
  read = 'R',
  written = 'W',
  named = 'N',     // a file that the command line names
  overflow = 'O',  // there were too many files to tell of them all
};

}  // namespace tare::witness
