// Boost.Compute, whose headers are compiled into the program. Comments mark the lines.
#define CL_TARGET_OPENCL_VERSION 120
#include <boost/compute/algorithm/iota.hpp>
#include <boost/compute/container/vector.hpp>
#include <iostream>

int main() {
    boost::compute::vector<int> numbers(256);
    boost::compute::iota(numbers.begin(), numbers.end(), 0); /* launch */
    boost::compute::system::finish(); // The download has a queue of its own.
    int last = numbers[255];                                 /* download */
    std::cout << last << "\n";
}
