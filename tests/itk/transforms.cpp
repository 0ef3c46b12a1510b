/* Every transform gives ITK's result, and only those that voxwarp cannot apply are evaluated. */
#include "support.h"

#include <itkBSplineTransform.h>
#include <itkGaussianSmoothingOnUpdateDisplacementFieldTransform.h>
#include <itkThinPlateSplineKernelTransform.h>
#include <itkTranslationTransform.h>
#include <itkVectorNearestNeighborInterpolateImageFunction.h>

namespace
{

using Transform = itk::Transform<double, 3, 3>;
using Displacements = itk::DisplacementFieldTransform<double, 3>;

enum Route { by_voxwarp, by_itk };

void compare_transform(const std::string &what, const Transform *transform, Route route)
{
    Pair<Volume> pair(noise<Volume>(12, 5));
    pair.set(&Pair<Volume>::Theirs::SetTransform, transform);
    pair.compare(what, in_double);
    check(pair.ours->GetTransformWasEvaluated() == (route == by_itk), what + " takes its route");
}

/* Listed in the order in which ITK adds them. */
Transform::Pointer composite_of(std::initializer_list<Transform::Pointer> members)
{
    const auto composite = itk::CompositeTransform<double, 3>::New();
    for (const auto &member : members)
        composite->AddTransform(member);
    return composite;
}

/* Size, origin, spacing and direction of control points that cover only some of the output. */
const double turned_grid[] = {7,   6,    8, -8.1, -7.3, -9.2, 2.6, 3.1, 2.9,
                              0.8, -0.6, 0, 0.6,  0.8,  0,    0,   0,   1};

template <typename Spline> typename Spline::Pointer random_spline(const double *grid = turned_grid)
{
    auto spline = Spline::New();
    typename Spline::FixedParametersType fixed(18);
    std::copy_n(grid, 18, fixed.begin());
    spline->SetFixedParameters(fixed);
    typename Spline::ParametersType parameters(spline->GetNumberOfParameters());
    randomise(parameters.data_block(), parameters.size(), -2, 2);
    spline->SetParametersByValue(parameters);
    return spline;
}

template <typename Field = Displacements> typename Field::Pointer random_field()
{
    auto transform = Field::New();
    transform->SetDisplacementField(noise<Displacements::DisplacementFieldType>(9, 3, 2));
    return transform;
}

Transform::Pointer singular()
{
    const auto transform = oblique<double, 3>();
    auto matrix = transform->GetMatrix();
    std::fill_n(matrix[1], 3, 0);
    transform->SetMatrix(matrix);
    return transform;
}

void test_linear()
{
    const auto shift = itk::TranslationTransform<double, 3>::New();
    shift->SetOffset(itk::Vector<double, 3>(1.3));
    compare_transform("a translation", shift, by_voxwarp);
    compare_transform("a singular matrix", singular(), by_voxwarp);
    compare_transform("a linear composite", composite_of({shift, oblique<double, 3>()}),
                      by_voxwarp);
    compare_transform("an empty composite", composite_of({}), by_voxwarp);
}

void test_spline_transforms()
{
    compare_transform("order 1", random_spline<itk::BSplineTransform<double, 3, 1>>(), by_voxwarp);
    compare_transform("order 2", random_spline<itk::BSplineTransform<double, 3, 2>>(), by_voxwarp);
    compare_transform("order 3", random_spline<itk::BSplineTransform<double, 3, 3>>(), by_voxwarp);

    const auto legacy = random_spline<itk::BSplineDeformableTransform<double, 3, 3>>();
    compare_transform("a legacy B-spline", legacy, by_voxwarp);
    legacy->SetBulkTransform(oblique<double, 3>());
    compare_transform("a linear bulk", legacy, by_voxwarp);
    compare_transform("a bulk in a chain",
                      composite_of({oblique<double, 3>(), legacy, oblique<double, 3>()}),
                      by_voxwarp);
    legacy->SetBulkTransform(random_field());
    compare_transform("a field as bulk", legacy, by_itk);
}

/* ITK's legacy class leaves these out of its domain. voxwarp follows BSplineTransform there. */
void test_upper_faces()
{
    const double grid[] = {6, 6, 6, -2, -2, -2, 2, 2, 2, 1, 0, 0, 0, 1, 0, 0, 0, 1};
    const auto legacy = random_spline<itk::BSplineDeformableTransform<double, 3, 3>>(grid);
    Pair<Volume> pair(noise<Volume>(24, 5));
    const auto domain = Volume::New();
    domain->SetRegions(Volume::SizeType::Filled(7));
    pair.set(&Pair<Volume>::Theirs::SetOutputParametersFromImage, domain);
    pair.theirs->SetTransform(legacy);
    pair.ours->SetTransform(legacy);
    pair.compare("a legacy B-spline on its upper faces", in_double);
}

void test_fields()
{
    const auto field = random_field();
    compare_transform("a field", field, by_voxwarp);
    field->SetInterpolator(itk::VectorNearestNeighborInterpolateImageFunction<
                           Displacements::DisplacementFieldType>::New());
    compare_transform("a field of nearest vectors", field, by_voxwarp);
    using Smoothed = itk::GaussianSmoothingOnUpdateDisplacementFieldTransform<double, 3>;
    compare_transform("a registration's field", random_field<Smoothed>(), by_voxwarp);

    const auto inner = composite_of({random_spline<itk::BSplineTransform<double, 3, 3>>(), field});
    compare_transform("nested composites",
                      composite_of({oblique<double, 3>(), inner, random_field()}), by_voxwarp);
    compare_transform("a singular member", composite_of({singular(), field}), by_itk);
}

template <typename Base> struct Bent : Base {
    using Pointer = itk::SmartPointer<Bent>;
    itkFactorylessNewMacro(Bent);

    itk::Point<double, 3> TransformPoint(const itk::Point<double, 3> &point) const override
    {
        auto mapped = Base::TransformPoint(point);
        mapped[1] += std::sin(point[0]);
        return mapped;
    }
};

void test_unknown()
{
    const auto plate = itk::ThinPlateSplineKernelTransform<double, 3>::New();
    Transform::ParametersType landmarks(3 * 6), shifts(3 * 6);
    randomise(landmarks.data_block(), landmarks.size(), -8, 8);
    randomise(shifts.data_block(), shifts.size(), -1, 1);
    plate->SetFixedParameters(landmarks);
    landmarks += shifts;
    for (unsigned i = 0; i < 6; i++)
        plate->GetModifiableTargetLandmarks()->SetPoint(i, &landmarks[3 * i]);
    plate->ComputeWMatrix();
    compare_transform("a thin-plate spline", plate, by_itk);
    compare_transform("a subclass of a field", random_field<Bent<Displacements>>(), by_itk);

    /* Beside a field, since ITK's filter would believe that it is linear. */
    const auto bent = Bent<itk::AffineTransform<double, 3>>::New();
    compare_transform("a subclass of an affine", composite_of({bent, random_field()}), by_itk);
}

} // namespace

void test_transforms()
{
    test_linear();
    test_spline_transforms();
    test_upper_faces();
    test_fields();
    test_unknown();
}
