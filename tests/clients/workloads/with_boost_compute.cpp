// Boost.Compute: the standard algorithms on device vectors, lambdas and random numbers.
#define CL_TARGET_OPENCL_VERSION 120
#include <boost/compute.hpp>
#include <random>

namespace compute = boost::compute;
using compute::lambda::_1;

int main() {
    compute::command_queue queue = compute::system::default_queue();
    std::mt19937 random(1);
    std::vector<int> host(1500);
    for (int &each : host) each = int(random() % 500);
    compute::vector<int> keys(host.begin(), host.end(), queue), out(2 * host.size());
    compute::vector<float> x(host.size()), y(host.size());
    auto first = keys.begin(), last = keys.end();

    compute::mt19937 twister(queue);
    compute::uniform_real_distribution<float>(0.1F, 2).generate(x.begin(), x.end(), twister, queue);
    compute::normal_distribution<float>(0, 1).generate(y.begin(), y.end(), twister, queue);
    compute::transform(x.begin(), x.end(), x.begin(), compute::sqrt<float>());
    compute::transform(x.begin(), x.end(), y.begin(), y.begin(), compute::multiplies<float>());
    compute::inner_product(x.begin(), x.end(), y.begin(), 0.0F);
    float sum;
    compute::reduce(x.begin(), x.end(), &sum);
    compute::minmax_element(y.begin(), y.end());

    compute::iota(out.begin(), out.end(), 0);
    compute::reverse(out.begin(), out.end());
    compute::gather(first, last, x.begin(), y.begin());
    compute::accumulate(first, last, 0);
    compute::count_if(first, last, _1 % 3 == 0);
    compute::find(first, last, host[700]);
    compute::inclusive_scan(first, last, out.begin());
    compute::exclusive_scan(first, last, out.begin());
    compute::adjacent_difference(first, last, out.begin());
    compute::copy_if(first, last, out.begin(), _1 > 250);
    compute::replace(first, last, 7, 8);
    compute::search(first, last, first + 90, first + 94);
    compute::stable_partition(first, last, _1 < 100);
    compute::sort_by_key(first, last, x.begin());
    compute::sort(y.begin(), y.end());
    compute::lower_bound(first, last, 300);
    compute::reduce_by_key(first, last, x.begin(), out.begin(), y.begin());
    compute::merge(first, first + 400, first + 200, last, out.begin());
    compute::set_intersection(first, first + 400, first + 200, last, out.begin());
    compute::unique_copy(first, last, out.begin());
    return !compute::is_sorted(first, last);
}
