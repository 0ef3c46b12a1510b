/* The exact class of an object, read from its run-time type.
 *
 * A dynamic_cast would also accept a subclass that computes something else, and would have to be
 * tried with every radius, window and boundary of a sinc. GetNameOfClass is inherited, and leaves
 * out the template arguments. */
#ifndef VOXWARP_ITK_CLASS_NAME_H
#define VOXWARP_ITK_CLASS_NAME_H

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <string>
#include <typeinfo>
#include <utility>

namespace voxwarp
{
namespace detail
{

class ClassName
{
  public:
    template <typename Object> static ClassName of(const Object &object)
    {
        const char *mangled = typeid(object).name();
        const std::unique_ptr<char, void (*)(void *)> readable(
            abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr), std::free);
        return ClassName(readable ? readable.get() : mangled);
    }

    const std::string &text() const
    {
        return text_;
    }

    /* Whether this is the type `name`, or an instance of the template `name`. */
    bool is(const std::string &name) const
    {
        return text_ == name || (text_.rfind(name + '<', 0) == 0 && text_.back() == '>');
    }

    /* A template argument, counted from 0. Its text is empty if there is none. */
    ClassName argument(int wanted) const
    {
        std::string found;
        int depth = 0, index = 0;
        for (const char c : text_) {
            depth -= c == '>';
            if (depth == 1 && c == ',')
                index++;
            else if (depth > 0 && index == wanted && (depth > 1 || c != ' ' || !found.empty()))
                found += c;
            depth += c == '<';
        }
        return ClassName(found.substr(0, found.find_last_not_of(' ') + 1));
    }

    /* The value of an argument that is a number. */
    int number() const
    {
        return std::stoi(text_);
    }

  private:
    explicit ClassName(std::string text) : text_(std::move(text))
    {
    }

    std::string text_;
};

} // namespace detail
} // namespace voxwarp

#endif
