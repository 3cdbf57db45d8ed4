package golden

// cellOBJ is a closed room, turned a little, with a pyramid in it that reaches through a wall.
const cellOBJ = `o cell
v 0 0 0
v 4 0 1
v 3.25 0 4
v -0.75 0 3
v 0 2.5 0
v 4 2.5 1
v 3.25 2.5 4
v -0.75 2.5 3
f 1 4 3 2
f 5 6 7 8
f 1 2 6 5
f 2 3 7 6
f 3 4 8 7
f 4 1 5 8
o pyramid
v 1 0 2
v 2.4 0 2
v 1.7 0 3.9
v 1.7 1.2 2.6
f 9 10 11
f 9 12 10
f 10 12 11
f 11 12 9
`
