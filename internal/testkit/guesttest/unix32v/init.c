/*
 * A small init for 32V: one shell on the console and, when that ends, a login
 * on the console and on each DZ11 line. Any name will do.
 */
#include <sgtty.h>

#define NTTY 9
char *ttys[NTTY] = {
	"/dev/console", "/dev/tty0", "/dev/tty1", "/dev/tty2", "/dev/tty3",
	"/dev/tty4", "/dev/tty5", "/dev/tty6", "/dev/tty7"
};
int pids[NTTY];
struct sgttyb modes = { B9600, B9600, '#', '@', ECHO | CRMOD | ANYP };

session(tty, login)
char *tty;
{
	char name[256];
	int pid;

	if ((pid = fork()) != 0)
		return pid;
	open(tty, 2);		/* on a line, this waits for carrier */
	dup(0);
	dup(0);
	stty(0, &modes);
	if (login) {
		write(1, "\nlogin: ", 8);
		if (read(0, name, sizeof name) <= 0)
			exit(1);
	}
	execl("/bin/sh", "sh", 0);
	exit(1);
}

main()
{
	int i, pid, status;

	pid = session(ttys[0], 0);
	while (wait(&status) != pid)
		;
	for (pid = 0; ; pid = wait(&status))
		for (i = 0; i < NTTY; i++)
			if (pids[i] == pid)
				pids[i] = session(ttys[i], 1);
}
