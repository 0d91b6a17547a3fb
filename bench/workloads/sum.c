/* Print the length and a checksum of standard input. */
char buffer[8192];

main()
{
	register char *p;
	register int n, length = 0, sum = 0;

	while ((n = read(0, buffer, sizeof buffer)) > 0)
		for (length += n, p = buffer; n > 0; n--)
			sum = sum * 31 + *p++;
	printf("%d %x\n", length, sum);
	exit(0);
}
