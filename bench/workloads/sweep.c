/* sweep NAME KILOBYTES PASSES: sweep and probe more data than memory holds. */
int data[3072][256];

main(argc, argv)
char **argv;
{
	int pages = atoi(argv[2]), passes = atoi(argv[3]);
	register int pass, page, i, sum = 0;
	unsigned seed = 1;

	for (pass = 0; pass < passes; pass++) {
		for (page = 0; page < pages; page++)
			for (i = 0; i < 256; i += 4)
				sum += data[page][i] += page ^ i;
		for (i = 0; i < pages / 2; i++) {
			seed = seed * 1103515245 + 12345;
			sum += data[(seed >> 8) % pages][i & 255]++;
		}
	}
	printf("%s %x\n", argv[1], sum);
	exit(0);
}
