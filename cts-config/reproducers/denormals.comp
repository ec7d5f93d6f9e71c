#version 450

struct Product { double left, right, result; };

layout(std430, binding = 0) buffer Products { Product products[]; };

void main()
{
    uint i = gl_WorkGroupID.x;
    products[i].result = products[i].left * products[i].right;
}
