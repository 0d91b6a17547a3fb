/* text N: print N lines of made-up words and numbers, always the same. */
char *parts[] = {
	"an", "ber", "cor", "dec", "el", "fin", "gal", "hex",
	"ing", "ley", "mas", "nix", "or", "qu", "tion", "vax"
};
unsigned seed = 1;

next()
{
	seed = seed * 1103515245 + 12345;
	return seed >> 16 & 0x7fff;
}

main(argc, argv)
char **argv;
{
	register int line, words, n;

	for (line = atoi(argv[1]); line > 0; line--) {
		for (words = 3 + next() % 8; words > 0; words--) {
			for (n = next() % 3; n >= 0; n--)
				printf("%s", parts[next() % 16]);
			printf(" ");
		}
		printf("%d\n", next());
	}
	exit(0);
}
