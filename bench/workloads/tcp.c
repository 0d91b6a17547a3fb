/*
 * tcp: take connections on port 5001, and answer each with a count of what it sent.
 * tcp HOST MEGABYTES: send that much to 10.1.1.HOST, and print the answer.
 * tcp HOST MEGABYTES PORT: the same, to that port of 10.0.2.HOST.
 * Every 1021st byte is summed, which finds a slip without timing the sum.
 */
struct { short family; char port[2], host[4], zero[8]; } address = { 2, { 19, 137 } };
char buffer[8192];

main(argc, argv)
char **argv;
{
	register int s = socket(2, 1, 0), i, n;

	if (argc == 1)
		serve(s);
	address.host[0] = 10;
	address.host[1] = address.host[2] = 1;
	address.host[3] = atoi(argv[1]);
	if (argc > 3) {
		address.host[1] = 0;
		address.host[2] = 2;
		address.port[0] = atoi(argv[3]) >> 8;
		address.port[1] = atoi(argv[3]);
	}
	for (i = 0; i < sizeof buffer; i++)
		buffer[i] = i % 101;
	if (connect(s, &address, sizeof address) < 0) {
		perror("connect");
		exit(1);
	}
	for (n = atoi(argv[2]) * 128; n > 0; n--)
		write(s, buffer, sizeof buffer);
	shutdown(s, 1);
	while ((n = read(s, buffer, sizeof buffer)) > 0)
		write(1, buffer, n);
	exit(0);
}

serve(s)
{
	register int c, n, total, next, sum;

	if (bind(s, &address, sizeof address) < 0 || listen(s, 1) < 0) {
		perror("listen");
		exit(1);
	}
	if (fork())
		exit(0);
	while ((c = accept(s, 0, 0)) >= 0) {
		for (total = next = sum = 0; (n = read(c, buffer, sizeof buffer)) > 0; total += n)
			for (; next < total + n; next += 1021)
				sum += buffer[next - total];
		sprintf(buffer, "tcp %d %d\n", total, sum);
		write(c, buffer, strlen(buffer));
		close(c);
	}
	exit(1);
}
