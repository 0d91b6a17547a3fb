/* Two processes run the same code. Then the parent makes a wild store, and dies of it. */
int table[4] = { 1 };
int *where = table;
int child, total;

spin(n)
register int n;
{
	while (--n > 0) total++;
}

count()
{
	register int i;

	for (i = 0; i < 100000; i++) {
		spin(50);
		total = i;
	}
}

fill(n)
{
	table[n] = 0x3ffffff0;
}

main()
{
	if ((child = fork()) == 0)
		for (;;) count();
	sleep(1);
	count();
	spin(3000000);
	kill(child, 9);
	fill(4);
	return *where;
}
