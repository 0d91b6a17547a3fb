/* Double-precision matrices: products, then Gaussian elimination. */
#define N 100
double a[N][N], b[N][N], c[N][N];

multiply()
{
	register int i, j, k;
	double sum;

	for (i = 0; i < N; i++)
		for (j = 0; j < N; j++) {
			sum = 0;
			for (k = 0; k < N; k++)
				sum += a[i][k] * b[k][j];
			c[i][j] = sum;
		}
}

subtract(n, factor, from, to)
register int n;
double factor;
register double *from, *to;
{
	while (--n >= 0)
		*to++ -= factor * *from++;
}

main()
{
	union { double value; long word[2]; } trace;
	register int i, j, pass;

	trace.value = 0;
	for (pass = 1; pass <= 8; pass++) {
		for (i = 0; i < N; i++)
			for (j = 0; j < N; j++) {
				a[i][j] = 1.0 / (i + j + pass) + (i == j);
				b[i][j] = (i * j % 7 - 3) / 97.0 + 5 * (i == j);
			}
		multiply();
		for (i = 0; i < N; i++) {
			for (j = i + 1; j < N; j++)
				subtract(N - i, c[j][i] / c[i][i], &c[i][i], &c[j][i]);
			trace.value += c[i][i];
		}
	}
	printf("matrix %lx %lx\n", trace.word[0], trace.word[1]);
	exit(0);
}
