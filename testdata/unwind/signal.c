// Takes a signal at a function's first instruction, on x86_64 Linux. The handler
// prints its modules, its registers, its stack, and what glibc's backtrace finds.
// With an argument, it returns through a trampoline that has no CFI, as musl's has none.

#define _GNU_SOURCE
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

void faults(void), bare_trampoline(void);
__asm__(".text\n"
        "deep: .cfi_startproc; sub $0x1000, %rsp; .cfi_adjust_cfa_offset 0x1000; call deep; .cfi_endproc\n"
        "faults: .cfi_startproc; ud2; .cfi_endproc\n"
        "nop\n"
        "bare_trampoline: mov $15, %rax; syscall\n");

static char *top;

static int print_module(struct dl_phdr_info *module, size_t size, void *unused) {
  printf("module %lx %s\n", module->dlpi_addr, module->dlpi_name);
  return 0;
}

static void handler(int signal) {
  void *frames[32];
  int count = backtrace(frames, 32);
  char *pc, *sp, *fp;
  __asm__ volatile("lea 0(%%rip), %0; mov %%rsp, %1; mov %%rbp, %2" : "=a"(pc), "=c"(sp), "=d"(fp));
  printf("registers %lx %lx %lx\nstack ", (long)pc, (long)sp, (long)fp);
  while (sp < top) printf("%02x", *sp++ & 0xff);
  printf("\n");
  for (int i = 1; i < count; i++) printf("caller %lx\n", (long)frames[i]);
  dl_iterate_phdr(print_module, NULL);
  fflush(stdout);
  _exit(0);
}

__attribute__((noinline)) static int grows(int size) {
  volatile char bytes[size];
  faults();
  return bytes[0];
}

int main(int count, char **arguments) {
  top = (char *)arguments;
  signal(SIGILL, handler);
  if (count > 1) {
    const long has_restorer = 0x04000000;
    long action[] = {(long)handler, has_restorer, (long)bare_trampoline, 0};
    syscall(SYS_rt_sigaction, SIGILL, action, NULL, 8);
  }
  return grows(count * 100) + 1;
}
