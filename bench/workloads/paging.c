/* Three megabytes of data, swept and probed, on a machine with two. */
#define PAGES 3072
int data[PAGES][256];

main()
{
	register int pass, page, i, sum = 0;
	unsigned seed = 1;

	for (pass = 0; pass < 4; pass++) {
		for (page = 0; page < PAGES; page++)
			for (i = 0; i < 256; i += 4)
				sum += data[page][i] += page ^ i;
		for (i = 0; i < 2000; i++) {
			seed = seed * 1103515245 + 12345;
			sum += data[(seed >> 8) % PAGES][i & 255]++;
		}
	}
	printf("paging %x\n", sum);
	exit(0);
}
