/*
 * A small shell for 32V, with the few commands that the tests need built in.
 * A line is words, <file and >file, and may end with &. Failure prints "status".
 *
 *	cd dir; wait; echo words; sync; mount device dir; umount device
 *	cat [file]; sum [file]; cmp file file; cp from to [record [count]]
 */
#include <stdio.h>

#define is(name) (strcmp(argv[0], name) == 0)
#define MAXRECORD 10240
char buffer[MAXRECORD], other[MAXRECORD];

copy(from, to, record, count)
{
	int n = 0;

	while (count-- != 0 && (n = read(from, buffer, record)) > 0)
		if (write(to, buffer, n) != n)
			return 1;
	return n < 0;
}

compare(a, b)
{
	register int i, n;

	while ((n = read(a, buffer, MAXRECORD)) == read(b, other, MAXRECORD) && n > 0)
		for (i = 0; i < n; i++)
			if (buffer[i] != other[i])
				return 1;
	return n != 0 || read(b, other, 1) != 0;
}

/* Prints the length, and the bytes as a number in base 31. */
sum(from)
{
	register int i, n, length = 0, total = 0;

	for (; (n = read(from, buffer, MAXRECORD)) > 0; length += n)
		for (i = 0; i < n; i++)
			total = total * 31 + (buffer[i] & 0377);
	printf("%d %x\n", length, total);
	return n < 0;
}

run(argc, argv)
char **argv;
{
	int i;

	if (is("echo")) {
		for (i = 1; i < argc; i++)
			printf(i + 1 < argc ? "%s " : "%s\n", argv[i]);
		return 0;
	}
	if (is("sync"))
		return sync(), 0;
	if (is("mount"))
		return mount(argv[1], argv[2], 0) < 0;
	if (is("umount"))
		return umount(argv[1]) < 0;
	if (is("cat"))
		return copy(argc > 1 ? open(argv[1], 0) : 0, 1, 512, -1);
	if (is("sum"))
		return sum(argc > 1 ? open(argv[1], 0) : 0);
	if (is("cmp"))
		return compare(open(argv[1], 0), open(argv[2], 0));
	if (is("cp"))
		return copy(open(argv[1], 0), creat(argv[2], 0777),
		    argc > 3 ? atoi(argv[3]) : 512, argc > 4 ? atoi(argv[4]) : -1);
	execv(argv[0], argv);
	sprintf(buffer, "/bin/%s", argv[0]);
	execv(buffer, argv);
	return 127;
}

/* In the child: carries out the redirections, and runs what is left. */
command(words)
char **words;
{
	char **word, **argv = words;
	int argc = 0;

	for (word = words; *word; word++)
		if (**word == '<')
			close(0), open(*word + 1, 0);
		else if (**word == '>')
			close(1), creat(*word + 1, 0666);
		else if (**word != '&')
			argv[argc++] = *word;
	argv[argc] = 0;
	exit(run(argc, argv));
}

/* Waits for one child, or with -1 for all. */
await(pid)
{
	int done, status;

	do {
		if ((done = wait(&status)) > 0 && status != 0)
			printf("status %x\n", status);
	} while (done > 0 && done != pid);
	fflush(stdout);
}

main()
{
	char line[256], *argv[129], *p;
	int argc, n, pid;

	while (write(1, "guest# ", 7), (n = read(0, line, sizeof line - 1)) > 0) {
		line[n] = argc = 0;
		for (p = line; *p; p++)
			if (*p <= ' ')
				*p = 0;
			else if (p == line || p[-1] == 0)
				argv[argc++] = p;
		argv[argc] = 0;
		if (argc == 0)
			continue;
		if (is("cd"))
			chdir(argv[1]);
		else if (is("wait"))
			await(-1);
		else if ((pid = fork()) == 0)
			command(argv);
		else if (*argv[argc - 1] != '&')
			await(pid);
	}
	exit(0);
}
