/*
 * kernelops NAME COUNT SIZE does one of the operations that Berkeley timed in
 * 1985 so many times, and prints the microseconds that each took. SIZE is the
 * bytes in a message, or of data in the process that forks. It runs ./nothing.
 */
#define SIGALRM 14

int count, size, peer, there[2], back[2], done[16];
char message[512];
extern char edata;

rearm() { signal(SIGALRM, rearm); }

volley()
{
	signal(SIGALRM, volley);
	kill(peer, SIGALRM);
	if (--count == 0)
		longjmp(done, 1);
}

calls() { register n = count; while (--n >= 0) getpid(); }

signals()
{
	register n = count;

	peer = getpid();
	rearm();
	while (--n >= 0)
		kill(peer, SIGALRM);
}

switches()
{
	static child;

	signal(SIGALRM, volley);
	peer = getpid();
	if (setjmp(done) == 0) {
		if (child = fork())
			kill(peer = child, SIGALRM);
		for (;;)
			sigpause(0);
	}
	if (!child)
		_exit(0);
}

/* relay passes messages from one descriptor to another; either may be -1. */
relay(from, to)
{
	register n = count;

	while (--n >= 0) {
		if (from >= 0)
			read(from, message, size);
		if (to >= 0)
			write(to, message, size);
	}
}

toself()
{
	write(there[1], message, size);
	relay(there[0], there[1]);
}

tochild()
{
	if (fork() == 0)
		relay(there[0], -1), _exit(0);
	relay(-1, there[1]);
}

andback()
{
	if (fork() == 0)
		relay(there[0], back[1]), _exit(0);
	write(there[1], message, size);
	relay(back[0], there[1]);
}

forks() { while (--count >= 0) fork() ? wait(0) : _exit(0); }

vforks() { while (--count >= 0) vfork() ? wait(0) : _exit(0); }

execs() { while (--count >= 0) fork() ? wait(0) : _exit(execl("nothing", "nothing", 0)); }

struct { char *name; int (*run)(); } operations[] = {
	"getpid", calls, "signal", signals, "switch", switches, "self", toself, "child", tochild,
	"back", andback, "fork", forks, "vfork", vforks, "exec", execs,
};

main(argc, argv)
	char **argv;
{
	long start[2], end[2];
	int i, n = count = atoi(argv[2]);
	char *data = (char *)sbrk(size = atoi(argv[3]));

	for (i = 0; i < size; i += 512)
		data[i] = 1;
	for (data = 0; data < &edata; data += 512)	/* no paging once the clock runs */
		message[0] += *data;
	pipe(there), pipe(back);
	for (i = 0; strcmp(operations[i].name, argv[1]); i++)
		;
	gettimeofday(start, 0);
	(*operations[i].run)();
	wait(0);
	gettimeofday(end, 0);
	printf("%d\n", ((end[0] - start[0]) * 1000000 + end[1] - start[1]) / n);
	exit(0);
}
