/* messages [COUNT]: passes so many messages of 256 KiB from rank 0 to all others. */
#include <mpi.h>
#include <stdlib.h>

int main(int count, char** words) {
  static char message[1 << 18];
  MPI_Init(&count, &words);
  for (int left = count > 1 ? atoi(words[1]) : 2; left > 0; --left)
    MPI_Bcast(message, sizeof message, MPI_CHAR, 0, MPI_COMM_WORLD);
  return MPI_Finalize();
}
