/*
 * raw NAME DEVICE [RECORDS]: write 256 MB to a raw disk or tape and read it back,
 * in passes of 32 MB or of so many records.
 * Each record is marked at both ends, and the marks are counted.
 */
#define WORDS 8192
int record[WORDS];

main(argc, argv)
char **argv;
{
	register int fd, i, pass, good = 0;
	int records = argc > 3 ? atoi(argv[3]) : 1024;

	for (pass = 0; pass < 8192 / records; pass++) {
		fd = open(argv[2], 1);
		for (i = 0; i < records; i++) {
			record[0] = record[WORDS - 1] = i + pass;
			write(fd, record, sizeof record);
		}
		close(fd);
		fd = open(argv[2], 0);
		for (i = 0; i < records; i++)
			if (read(fd, record, sizeof record) == sizeof record)
				good += record[0] == i + pass && record[WORDS - 1] == i + pass;
		close(fd);
	}
	printf("%s %d\n", argv[1], good);
	exit(0);
}
