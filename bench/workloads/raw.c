/*
 * raw NAME DEVICE: write 32 MB to a raw disk or tape and read it back, eight
 * times over. Each record is marked at both ends, and the marks are counted.
 */
#define WORDS 8192
int record[WORDS];

main(argc, argv)
char **argv;
{
	register int fd, i, pass, good = 0;

	for (pass = 0; pass < 8; pass++) {
		fd = open(argv[2], 1);
		for (i = 0; i < 1024; i++) {
			record[0] = record[WORDS - 1] = i + pass;
			write(fd, record, sizeof record);
		}
		close(fd);
		fd = open(argv[2], 0);
		for (i = 0; i < 1024; i++)
			if (read(fd, record, sizeof record) == sizeof record)
				good += record[0] == i + pass && record[WORDS - 1] == i + pass;
		close(fd);
	}
	printf("%s %d\n", argv[1], good);
	exit(0);
}
