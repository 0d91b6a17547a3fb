/* Pointer chasing: a binary tree and a shuffled ring, spread over 2,000 pages. */
#define N 50000
struct node {
	struct node *left, *right, *next;
	int key, hits;
} nodes[N];
unsigned seed = 1;

draw()
{
	seed = seed * 1103515245 + 12345;
	return seed >> 8;
}

main()
{
	struct node *root = 0;
	register struct node *p, **link;
	register int i, key, sum = 0, found = 0;

	for (i = 0; i < N; i++) {
		key = nodes[i].key = draw() & 0x3ffff;
		for (link = &root; p = *link; )
			link = key < p->key ? &p->left : &p->right;
		*link = &nodes[i];
		p = &nodes[i ? draw() % i : 0];
		nodes[i].next = p->next;
		p->next = &nodes[i];
	}
	for (i = 0; i < 600000; i++) {
		key = draw() & 0x3ffff;
		for (p = root; p && p->key != key; )
			p = key < p->key ? p->left : p->right;
		if (p)
			p->hits++, found++;
	}
	for (i = 0, p = nodes; i < 15000000; i++, p = p->next)
		sum += p->hits;
	printf("chase %d %d\n", found, sum);
	exit(0);
}
