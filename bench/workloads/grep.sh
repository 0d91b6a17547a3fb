: Searches of a megabyte of text.
echo grep `grep -c vaxnix large.txt` `grep -c 'dec[a-z]* .*[05]$' large.txt` \
	`grep -v -c 'q.*x' large.txt` `grep -i -c berley large.txt` `grep -n '\(...\) \1' large.txt | ./sum`
