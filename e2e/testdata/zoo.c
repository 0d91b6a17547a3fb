#include "zoo.h"
enum colour { RED, GREEN = 5, BLUE = -2 };
struct later;
struct node {
	struct node *next;
	struct later *later;
	int value;
	char name[8];
	unsigned ready:1, count:5;
	int delta:4;
	enum colour colour;
	union { long whole; unsigned char bytes[4]; } u;
};
struct later { short a; unsigned short b; };
typedef struct node *link;
struct later late = { -3, 65535 };
struct node last = { 0, &late, 2, "last" };
struct node first = { &last, 0, 1, "first" };
static int grid[2][3] = { 1, 2, 3, 4, 5, 6 };
char *greeting = "hello\n";
float ratio = 1.5;
double third = 0.333333333333333333;
int (*handler)();
point origin = { 3, -4 };

int factorial(n)
register int n;
{
	int below;

	if (n <= 1)
		return 1;
	below = factorial(n - 1);
	return n * below;
}

double scale(x, c, s)
float x;
char c;
point s;
{
	return x * c + s.x;
}

int total(list)
link list;
{
	register link p;
	register int sum = 0;
	static int calls;

	calls++;
	for (p = list; p; p = p->next) {
		int sum2 = p->value;
		sum += factorial(sum2 + 2);
	}
	return sum;
}

main()
{
	int answer;

	first.ready = 1; first.count = 21; first.delta = -3;
	first.colour = GREEN;
	first.u.whole = 0x01020304;
	handler = total;
	answer = total(&first);
	scale(2.5, 'a', origin);
	switch (answer) {
	case 1: answer++; break;
	case 30: answer = grid[1][2]; break;
	}
	return answer;
}
