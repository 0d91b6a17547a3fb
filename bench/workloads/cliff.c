/*
 * Programs that are hard on an emulator that keeps translations. Most write
 * their own code, since this system can run its data.
 */
char *sbrk(), *at;
long sum, table[256];
unsigned seed = 1;

draw(n)
{
	seed = seed * 1103515245 + 12345;
	return (seed >> 8) % n;
}

#define BYTE(b)		(*at++ = (b))
#define WORD(w)		(*(short *)at = (w), at += 2)
#define LONG(l)		(*(long *)at = (long)(l), at += 4)
#define RUN(code)	((*(int (*)())(code))())
#define RET		4

char *room(size)
{
	return at = (char *)((int)sbrk(size + 512) + 511 & ~511);
}

/* Writes addl2 $n,*$sum. */
add(n)
{
	BYTE(0xc0); BYTE(0x8f); LONG(n); BYTE(0x9f); LONG(&sum);
}

/* A megabyte of procedures, every one of which runs on each pass. */
big()
{
	static char *procedures[4096];
	register int i, j;

	room(4096 * 280);
	for (i = 0; i < 4096; i++) {
		procedures[i] = at;
		WORD(0x800);
		BYTE(0xd0); BYTE(0xac); BYTE(4); BYTE(0x5b);		/* movl 4(ap),r11 */
		for (j = 0; j < 11; j++) {
			BYTE(0xc1); BYTE(draw(64)); BYTE(0x5b); BYTE(0x50);	/* addl3 $n,r11,r0 */
			BYTE(0xcc); BYTE(0x9f); LONG(&table[draw(256)]); BYTE(0x50);	/* xorl2 table[n],r0 */
			BYTE(0xe1); BYTE(draw(12)); BYTE(0x50); BYTE(2);	/* bbc $n,r0,1f */
			BYTE(0xd6); BYTE(0x5b);				/* incl r11 */
			BYTE(0xc0); BYTE(0x50); BYTE(0x9f); LONG(&sum);	/* 1: addl2 r0,sum */
		}
		BYTE(RET);
	}
	for (j = 0; j < 600; j++)
		for (i = 0; i < 4096; i++)
			(*(int (*)())procedures[i])(i);
}

/* A procedure whose immediate operand is changed before each call. */
patched()
{
	register char *code = room(512);
	register int i;

	WORD(0); add(0); BYTE(RET);
	for (i = 0; i < 10000000; i++) {
		*(long *)(code + 4) = i;
		RUN(code);
	}
}

/* Variables that lie between the instructions that use them. */
mixed()
{
	register char *code = room(40 * 512), *variable;
	register int i;

	WORD(0); BYTE(0xd4); BYTE(0x50);				/* clrl r0 */
	for (i = 0; i < 1000; i++) {
		BYTE(0x11); BYTE(4); variable = at; LONG(i);		/* brb 1f; .long i */
		BYTE(0xd6); BYTE(0x9f); LONG(variable);			/* 1: incl variable */
		BYTE(0xc0); BYTE(0xaf); BYTE(variable - at - 1); BYTE(0x50);	/* addl2 variable,r0 */
	}
	BYTE(0xc0); BYTE(0x50); BYTE(0x9f); LONG(&sum); BYTE(RET);
	for (i = 0; i < 30000; i++)
		RUN(code);
}

/* One place that calls procedures with a thousand entry masks, which share one RET. */
masks()
{
	static char *procedures[1024];
	register char *end = room(1024 * 20);
	register int i, j;

	BYTE(RET);
	for (i = 0; i < 1024; i++) {
		procedures[i] = at;
		WORD(i << 2); add(i); BYTE(0x17); BYTE(0x9f); LONG(end);	/* jmp end */
	}
	for (j = 0; j < 3000; j++)
		for (i = 0; i < 1024; i++)
			RUN(procedures[i]);
}

/* A CASE with 4,000 arms, taken at random. */
cases()
{
	register char *code = room(4000 * 8 + 16), *first;
	register int i;

	WORD(0);
	BYTE(0xcf); BYTE(0xac); BYTE(4); BYTE(0); BYTE(0x8f); LONG(3999);	/* casel 4(ap),$0,$3999 */
	first = at;
	at += 2 * 4000;
	for (i = 0; i < 4000; i++) {
		((short *)first)[i] = at - first;
		BYTE(0x3c); BYTE(0x8f); WORD(draw(9999)); BYTE(0x50); BYTE(RET);	/* movzwl $n,r0 */
	}
	for (i = 0; i < 4000000; i++)
		sum += (*(int (*)())code)(draw(4000));
}

#define CROWD 56	/* the stock kernel has room for few more */

/* Processes that pass a number along, each with its own code at the same addresses. */
ring(code, generation)
register char *code;
{
	register int i, n;
	int back[2], next[2], in;

	pipe(back);
	for (n = 0, in = back[0]; n < CROWD - 1; n++, in = next[0]) {
		pipe(next);
		if (fork() != 0)
			break;
		close(in); close(next[1]);
	}
	if (n == CROWD - 1)
		next[1] = back[1];
	at = code;
	WORD(0);
	for (i = 0; i < 150; i++)
		add(generation * CROWD + n + i);
	BYTE(RET);
	for (i = 0; i < 150; i++) {
		RUN(code);
		if (n == 0)
			write(next[1], &sum, 4);
		read(in, &sum, 4);
		RUN(code);
		if (n != 0)
			write(next[1], &sum, 4);
	}
	if (wait(0), n != 0)
		_exit(0);
	close(back[0]); close(back[1]); close(next[0]); close(next[1]);
}

crowd()
{
	register char *code = room(4 * 512);
	register int i;

	for (i = 0; i < 6; i++)
		ring(code, i);
}

int caught;

/* Goes on after the instruction, which is three bytes long. */
skip(signal, code, context)
int *context;
{
	caught++;
	context[5] += 3;
}

/* A bad address, a privileged instruction and a reserved mode, each of which sends a signal. */
faults()
{
	register char *code = room(512);
	register int i;

	signal(4, skip); signal(10, skip); signal(11, skip);
	WORD(0);
	BYTE(0xd2); BYTE(0); BYTE(0x51);	/* mcoml $0,r1 */
	BYTE(0xd0); BYTE(0x61); BYTE(0x50);	/* movl (r1),r0 */
	BYTE(0xda); BYTE(0); BYTE(0);		/* mtpr $0,$0 */
	BYTE(0xd0); BYTE(0x50); BYTE(0);	/* movl r0,$0 */
	BYTE(RET);
	for (i = 0; i < 100000; i++)
		RUN(code);
	sum = caught;
}

struct {
	char *name;
	int (*run)();
} cliffs[] = {"big", big, "patched", patched, "mixed", mixed, "masks", masks, "cases", cases, "crowd", crowd, "faults", faults, 0};

main(argc, argv)
char **argv;
{
	register int i;

	for (i = 0; i < 256; i++)
		table[i] = draw(100000);
	for (i = 0; cliffs[i].name; i++)
		if (strcmp(cliffs[i].name, argv[1]) == 0)
			(*cliffs[i].run)();
	printf("%s %x\n", argv[1], sum);
	exit(0);
}
