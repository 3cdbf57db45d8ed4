// Package soup holds what STL and OBJ have in common: both list loose
// triangles, which need shared vertices, normals and a material on the way in,
// and world positions on the way out.
package soup
